#include "kernels/audit/audit.h"

#include "base/memory.h"
#include "kernels/audit/cases.h"
#include "kernels/audit/judge.h"
#include "kernels/tables.h"

/* An op with one output may get it right by luck, so each has at least this many trials. */
enum { FEWEST_TRIALS = 16 };

/* The longest window that is audited. */
enum { MOST_KEYS = 1024 };

/* The sizes that are not under audit. They are small, for speed, and prime, so that each ends in a partial vector.
 * ODD_SIZE also fills one vector of 16 lanes. NARROW_ROW is for sums over tokens, which have very many rows. */
enum { ODD_SIZE = 19, NARROW_ROW = 7 };

/* int8's sizes fill a panel of 64 columns, a strip of 48 rows and a chunk of 12, and begin another of each. A weight
 * gradient has enough rows for two bands. */
static Shape int8_shape(OpKind kind, int width)
{
    if (kind == OP_ROUND_COLUMNS)
        return (Shape){.windows = width, .length = 1, .heads = 1, .width = 67};
    if (kind == OP_INT8_WEIGHT_GRADIENT)
        return (Shape){.windows = width, .length = 1, .heads = 1, .width = 101, .other = 67};
    return (Shape){.windows = 1, .length = 13, .heads = 1, .width = width, .other = 67};
}

/* The width is the length of the op's sums, which run along a row, or in the gradients over the tokens. With
 * `sampling`, the tokens are the last few of one window. */
static Shape audit_shape(OpKind kind, int width, bool sampling)
{
    if (kind >= FIRST_INT8_OP)
        return int8_shape(kind, width);
    if (kind == OP_EMBED_GRADIENT || kind == OP_GAIN_GRADIENT || kind == OP_WEIGHT_GRADIENT || kind == OP_BIAS_GRADIENT)
        return (Shape){.windows = width, .length = 1, .heads = 1, .width = NARROW_ROW, .other = ODD_SIZE};
    Shape shape = {.windows = 2, .length = 3, .heads = 2, .width = width, .other = ODD_SIZE, .count = (size_t)width};
    bool over_keys = kind == OP_SOFTMAX || kind == OP_MIX;
    if (sampling || over_keys) {
        shape.windows = 1;
        shape.length = over_keys ? min_int(width, MOST_KEYS) : 5;
        shape.first = max_int(0, shape.length - 3);
    }
    if (over_keys)
        shape.width = ODD_SIZE;
    return shape;
}

static Extent audit_extent(const AuditRequest *request)
{
    int width = ODD_SIZE;
    for (int i = 0; i < request->width_count; i++)
        width = max_int(width, request->widths[i]);
    Extent extent = shape_extent(audit_shape(OP_LINEAR, width, false));
    extent.width = max_int(extent.width, int8_shape(OP_INT8_WEIGHT_GRADIENT, width).width);
    extent.context = min_int(width, MOST_KEYS);
    return extent;
}

/* This and the next return false if a back end runs out of memory. */
static bool audit_op(const Ops *ops, const Ops *plain, OpKind kind, int width, Finding *finding)
{
    for (int index = 0, variants = 1; index < max_int(FEWEST_TRIALS, variants); index++) {
        /* Half the trials sample: those whose index has an odd number of 1 bits. The index also picks the op's options,
         * so with index % 2, one value of the first option would never be tried with sampling. */
        Shape shape = audit_shape(kind, width, __builtin_parity((unsigned)index));
        uint64_t seed = (uint64_t)width << 32 | (uint64_t)index;
        AUTO(trial_destroy) Trial trial = {ops, shape, seed, index};
        AUTO(trial_destroy) Trial reference = {plain, shape, seed, index, .is_reference = true};
        if (!trial_run(&reference, op_cases[kind].run) || !trial_run(&trial, op_cases[kind].run))
            return false;
        judge_trial(&trial, &reference, finding);
        variants = reference.variants;
    }
    return true;
}

static bool audit_ops(const Ops *ops, const Ops *plain, const AuditRequest *request, Precision precision, Audit *audit)
{
    static const char *const activities[PRECISIONS] = {"auditing f32", "auditing f64", "auditing int8"};
    bool int8 = precision == PRECISION_INT8;
    OpKind first = int8 ? FIRST_INT8_OP : 0, end = int8 && ops->int8_linear ? OP_KINDS : FIRST_INT8_OP;
    for (OpKind kind = first; kind < end; kind++) {
        AuditedOp *op = &audit->ops[audit->op_count++];
        op->name = op_cases[kind].name;
        op->has_plain_bits =
            request->backend == BACKEND_CPU || (request->backend == BACKEND_CUDA && !is_layer_matmul(kind));
        for (int i = 0; i < request->width_count; i++)
            if (!audit_op(ops, plain, kind, request->widths[i], &op->findings[i]))
                return false;
        report_progress(request->reporter, activities[precision], (double)audit->op_count, end - first);
    }
    return true;
}

/* Never 0, which an allocator may refuse. */
static size_t scratch_bytes(const Ops *ops)
{
    return (size_t)ops->threads * ops->scratch_size + 64;
}

static void close_table(Ops *ops)
{
    if (ops->scratch)
        ops->release(ops, ops->scratch, scratch_bytes(ops));
    if (ops->close)
        ops->close(ops);
}

bool audit_backend(const AuditRequest *request, Precision precision, Audit *audit, Error *error)
{
    AUTO(close_table) Ops ops = {0};
    AUTO(close_table) Ops plain = {.threads = 1, .extent = audit_extent(request)};
    *audit = (Audit){.ops = allocate(OP_KINDS, sizeof(AuditedOp))};
    if (!ops_open(&ops, request->backend, &(Numerics){0}, plain.extent, error))
        return false;
    audit->isa = ops.isa;
    BY_PRECISION(install_plain_sums32, install_plain_sums64)(&plain);
#if REAL_BITS == 32
    install_int8_plain(&plain);
#endif

    ops.scratch = ops.allocate(&ops, scratch_bytes(&ops));
    plain.scratch = plain.allocate(&plain, scratch_bytes(&plain));
    bool finished = ops.scratch && plain.scratch && audit_ops(&ops, &plain, request, precision, audit);
    if (!ops.check(&ops, error))
        return false;
    if (!finished)
        return failure(error, "the back end ran out of memory; audit smaller widths, or on fewer threads");
    return true;
}
