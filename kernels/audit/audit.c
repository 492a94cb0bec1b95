#include "kernels/audit/audit.h"

#include "base/memory.h"
#include "kernels/audit/cases.h"
#include "kernels/audit/judge.h"
#include "kernels/tables.h"

/* An op with one output may get it right by luck, so each has at least this many trials. */
enum { FEWEST_TRIALS = 16 };

/* Attention's scratch memory grows with the square of its keys. */
enum { MOST_KEYS = 1024 };

/* The width is the length of the op's sums, which for most ops run along a row. The other sizes are small and odd. With
 * `sampling`, the tokens are the last few of one window. */
static Shape audit_shape(OpKind kind, int width, bool sampling)
{
    if (kind == OP_EMBED_GRADIENT || kind == OP_GAIN_GRADIENT || kind == OP_WEIGHT_GRADIENT || kind == OP_BIAS_GRADIENT)
        return (Shape){.windows = width, .length = 1, .heads = 1, .width = 7, .other = 19}; /* sums over tokens */
    Shape shape = {.windows = 2, .length = 3, .heads = 2, .width = width, .other = 19, .count = (size_t)width};
    bool over_keys = kind == OP_SOFTMAX || kind == OP_MIX;
    if (sampling || over_keys) {
        shape.windows = 1;
        shape.length = over_keys ? min_int(width, MOST_KEYS) : 5;
        shape.first = max_int(0, shape.length - 3);
    }
    if (over_keys)
        shape.width = 19;
    return shape;
}

static Extent audit_extent(const AuditRequest *request)
{
    int width = 19;
    for (int i = 0; i < request->width_count; i++)
        width = max_int(width, request->widths[i]);
    Extent extent = shape_extent(audit_shape(OP_LINEAR, width, false));
    extent.context = min_int(width, MOST_KEYS);
    return extent;
}

/* This and the next return false if a back end runs out of memory. */
static bool audit_op(const Ops *ops, const Ops *plain, OpKind kind, int width, Finding *finding)
{
    for (int index = 0, variants = 1; index < max_int(FEWEST_TRIALS, variants); index++) {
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

static bool audit_ops(const Ops *ops, const Ops *plain, const AuditRequest *request, Audit *audit)
{
    for (OpKind kind = 0; kind < OP_KINDS; kind++) {
        audit->ops[kind].name = op_cases[kind].name;
        for (int i = 0; i < request->width_count; i++)
            if (!audit_op(ops, plain, kind, request->widths[i], &audit->ops[kind].findings[i]))
                return false;
        report_progress(request->reporter, "auditing " BY_PRECISION("f32", "f64"), kind + 1, OP_KINDS);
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

bool audit_backend(const AuditRequest *request, Audit *audit, Error *error)
{
    AUTO(close_table) Ops ops = {0};
    AUTO(close_table) Ops plain = {.threads = 1, .extent = audit_extent(request)};
    *audit = (Audit){.ops = allocate(OP_KINDS, sizeof(AuditedOp)), .op_count = OP_KINDS};
    if (!ops_open(&ops, request->backend, &(Numerics){0}, plain.extent, error))
        return false;
    audit->isa = ops.isa;
    BY_PRECISION(install_plain_sums32, install_plain_sums64)(&plain);

    ops.scratch = ops.allocate(&ops, scratch_bytes(&ops));
    plain.scratch = plain.allocate(&plain, scratch_bytes(&plain));
    bool finished = ops.scratch && plain.scratch && audit_ops(&ops, &plain, request, audit);
    if (!ops.check(&ops, error))
        return false;
    if (!finished)
        return failure(error, "the back end ran out of memory; audit smaller widths, or on fewer threads");
    return true;
}
