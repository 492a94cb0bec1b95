/* The op table: all the arithmetic of a step, as coarse calls on memory that the back end owns.
 *
 * kernels/plain defines each op bit for bit, and other back ends override entries. docs/numerics.md gives the order of
 * every sum. Ops return nothing and allocate nothing. `name` is the calling layer's, for traces and messages.
 *
 * Shapes are written [rows, cols]. T is the number of tokens in flight, one row each; with a Span it is windows ×
 * span_queries. A call whose shapes disagree aborts, on every back end: see kernels/observe/wrappers.c. */
#pragma once

#include "base/error.h"
#include "base/os/team.h"
#include "kernels/op_list.h"
#include "kernels/operands.h"

/* The largest sizes that ops will see. A back end sizes its scratch memory from them. */
typedef struct {
    int width;    /* either side of a weight matrix */
    int context;  /* of attention and the VSA stream */
    size_t count; /* values in a parameter tensor */
} Extent;

typedef struct Observation Observation; /* in kernels/observe/observer.h */

/* A function that calls the same ops with the same arguments every time, and copies nothing to or from the host. */
typedef void CallList(void *context);

/* The back end's own ops, behind the wrappers. They are stored untyped; BACKEND_OP gives one its type back. A back end
 * that calls one of its own ops uses it too, or an observer would hear of the inner call. */
typedef void AnyOp(void);
#define BACKEND_FIELD(kind, entry, ...) AnyOp *entry;
typedef struct {
    OP_LIST(BACKEND_FIELD)
} BackendOps;
#define BACKEND_OP(ops, entry) ((__typeof__((ops)->entry))(ops)->backend.entry)

typedef struct Ops Ops;
struct Ops {
    const char *isa; /* the code path or the GPU, for the log */
    Team *team;      /* the CPU's threads; NULL on a device */
    int threads;
    int slots;              /* how many strands of ops_each may be under way at once */
    int micro_batch_tokens; /* about how many tokens in flight are fastest */
    size_t attention_cache; /* a window with more attention weights than this goes in strips */
    size_t scratch_size;    /* per thread, a multiple of 64 */
    char *scratch;          /* threads × scratch_size bytes; the caller sets it before the first op */
    void *int8_room;        /* working memory of the int8 linear ops; the caller sets it too */
    Extent extent;
    SumWidth sums[SUM_SITES]; /* the widths in use; never SUM_NATIVE */
    void *state;              /* the back end's own */
    Observation *observation; /* NULL unless there is an observer */

    /* A device can fail at any time. From then on ops do nothing, downloads give zeros, and `check` says why. */
    bool (*check)(const Ops *, Error *);
    void (*close)(Ops *); /* once all memory is released */

    /* Runs a list. The back end may record it, and replay the recording when the same list and context come again. */
    void (*repeat)(const Ops *, CallList *, void *context);

    /* Memory. `allocate` zeroes, aligns to 64 bytes, and gives NULL when there is too little. */
    const char *memory_name;
    size_t (*available)(const Ops *, size_t host_bytes); /* host_bytes: the limit on host memory */
    void *(*allocate)(const Ops *, size_t bytes);
    void (*release)(const Ops *, void *memory, size_t bytes);
    void (*upload)(const Ops *, void *to, const void *host, size_t bytes);
    void (*download)(const Ops *, void *host, const void *from, size_t bytes);
    size_t (*prepared_size)(const Ops *, int in, int out); /* bytes of Weights.prepared */

    /* Bytes of int8_room, for matmuls of `rows` tokens whose sums have at most `depth` terms. */
    size_t (*int8_room_size)(const Ops *, int rows, int depth);

    /* out [T, D] = table[token] + positions[position];  dtable[token] += dy [T, D].
     * table and dtable are [vocab, D]. positions is [context, D], and optional. */
    void (*embed)(const Ops *, const char *name, Span, Tensor table, Tensor positions, Tensor out);
    void (*embed_gradient)(const Ops *, const char *name, Span, Tensor dy, Tensor dtable, Accumulation);

    /* out = x · inverse · gain, where inverse = 1 / sqrt(mean(x²) + ε) for each row;  dx = the gradient of x, + add;
     * dgain += Σ x · inverse · dy, over rows.
     * Every Tensor is [T, D], inverse is [T], and gain and dgain are [D]. gain and add are optional. */
    void (*rms_norm)(const Ops *, const char *name, Tensor x, const real_t *gain, real_t epsilon, real_t *inverse,
                     Tensor out);
    void (*rms_norm_backward)(const Ops *, const char *name, Tensor x, const real_t *gain, const real_t *inverse,
                              Tensor dy, Tensor add, Tensor dx);
    void (*gain_gradient)(const Ops *, const char *name, Tensor x, const real_t *inverse, Tensor dy, real_t *dgain,
                          Accumulation);

    /* y = epilogue(α x W);  dx = epilogue(α dy Wᵀ);  dw += xᵀ dy, times α after the last micro-batch;  dbias += Σ dy.
     * x and dx are [T, in], y and dy [T, out], W and dw [in, out], and dbias [out]. */
    void (*linear)(const Ops *, const char *name, const Weights *, Tensor x, Tensor y, Epilogue);
    void (*linear_backward)(const Ops *, const char *name, const Weights *, Tensor dy, Tensor dx, Epilogue);
    void (*weight_gradient)(const Ops *, const char *name, const Weights *, Tensor x, Tensor dy, Tensor dw,
                            Accumulation, Sparse);
    void (*bias_gradient)(const Ops *, const char *name, Tensor dy, real_t *dbias, Accumulation);

    /* y = epilogue(x), both [T, D], for a caller that rounds between a matmul and its epilogue. y may be x. */
    void (*apply_epilogue)(const Ops *, const char *name, Tensor x, Tensor y, Epilogue);

    /* Rotary positions, in place on x [T, heads × head width]. The backward rotation is the forward one's gradient. */
    void (*rotate)(const Ops *, const char *name, const Rotation *, Span, Tensor x, bool backward);

    /* weights = scale · q kᵀ;  weights = softmax(weights);  out = weights v. Each is causal: a query sees
     * the keys up to its own position. Attention has the shapes. The backward op goes on from the sums that dk
     * and dv hold for the keys before span.first, so a window's queries can come in strips, in order. */
    void (*scores)(const Ops *, const char *name, const Attention *);
    void (*softmax)(const Ops *, const char *name, const Attention *);
    void (*mix)(const Ops *, const char *name, const Attention *);
    void (*attention_backward)(const Ops *, const char *name, const Attention *, const AttentionGradient *);

    /* Each head of out [T, D / group] is the sum, in order, of a group of consecutive heads of x [T, D]. */
    void (*sum_heads)(const Ops *, const char *name, Tensor x, int head_width, Tensor out);

    /* out = silu(gate) · up, all [T, hidden]. The backward op overwrites gate and up with their gradients. */
    void (*swiglu)(const Ops *, const char *name, Tensor gate, Tensor up, Tensor out);
    void (*swiglu_backward)(const Ops *, const char *name, Tensor gate, Tensor up, Tensor dy);

    /* The VSA stream. `vsa_start` sets u to each token's row of table [vocab, VSA_TRITS], rotated by its position.
     * `vsa_step` bundles each vector with the similar ones before it into next, and where its gate fires, adds an
     * offset to x [T, D ≤ VSA_TRITS]. u and next are [windows × length, VSA_TRITS]. */
    void (*vsa_start)(const Ops *, const char *name, Span, const int8_t *table, int8_t *u);
    void (*vsa_step)(const Ops *, const char *name, Span, const int8_t *u, int8_t *next, Tensor x);

    /* losses [T] from logits [T, vocab]; a row that is not scored gets 0. The logits are overwritten with their
     * gradient, or are left undefined if the scope's weight is 0. */
    void (*cross_entropy)(const Ops *, const char *name, Span, LossScope, Tensor logits, real_t *losses);

    /* *out = Σ x;  *out = Σ x²;  out = a x + b y, where out may be x or y. The arrays are [count]. */
    void (*sum)(const Ops *, const char *name, const real_t *x, size_t count, real_t *out);
    void (*square_sum)(const Ops *, const char *name, const real_t *x, size_t count, real_t *out);
    void (*combine)(const Ops *, const char *name, real_t a, const real_t *x, real_t b, const real_t *y, size_t count,
                    real_t *out);

    /* Sets the state's fields from `loss` on. Once it says diverged, `adam`, `momentum` and `descend` do nothing. */
    void (*clip)(const Ops *, const char *name, const Clipping *, StepState *);

    /* `adam` and `momentum` update the moments from the clipped gradient g, and overwrite g with a direction: Adam's,
     * with weight decay, or g + β₁ (m - g). `descend` is weights -= rate · trust · direction. */
    void (*adam)(const Ops *, const char *name, const Update *);
    void (*momentum)(const Ops *, const char *name, const Update *);
    void (*descend)(const Ops *, const char *name, const Update *);

    /* For Muon: x [count] /= max(sqrt(*square_sum), 1e-7);  out [M, N] = left [M, K] right [K, N], once transposed. */
    void (*normalize)(const Ops *, const char *name, real_t *x, size_t count, const real_t *square_sum);
    void (*multiply)(const Ops *, const char *name, Tensor left, Tensor right, Transpose, Tensor out);

    /* `quantize` sets the trits and the summary from the latent weights. `prepare` sets `prepared` from the trits. */
    void (*quantize)(const Ops *, const char *name, Quantizer, const Weights *);
    void (*prepare)(const Ops *, const char *name, const Weights *);

    /* y = x, rounded to a narrow format and widened again. They have one shape, and y may be x. */
    void (*round_to_format)(const Ops *, const char *name, const Rounding *, Tensor x, Tensor y);

    /* The rest are the ops of `--precision int8`. They are NULL in f64, and on a back end that lacks them.
     *
     * out = x, rounded to int8 with a scale for each row;  out = factors[row] · x, rounded with a scale for each column
     * of each of out's blocks. factors is optional. */
    void (*round_rows)(const Ops *, const char *name, Tensor x, Dither, Int8Rows out);
    void (*round_columns)(const Ops *, const char *name, Tensor x, const real_t *factors, Dither, Int8Columns out);

    /* As the matmuls above, with int32 sums. The gradient's x has no scales: they are the factors of its dy.
     * For transposed weights it swaps its operands, which `weight_gradient` leaves to its caller: dw is dyᵀ x. */
    void (*int8_linear)(const Ops *, const char *name, const Weights *, Int8Rows x, Tensor y, Epilogue);
    void (*int8_linear_backward)(const Ops *, const char *name, const Weights *, Int8Rows dy, Tensor dx, Epilogue);
    void (*int8_weight_gradient)(const Ops *, const char *name, const Weights *, Int8Tensor x, Int8Columns dy,
                                 Tensor dw, Accumulation);

    BackendOps backend; /* set by ops_open; it must directly follow the last op */
};

/* Raises the size of each thread's scratch memory. Call it only while the table is being filled in. */
static inline void need_scratch(Ops *ops, size_t bytes_per_thread)
{
    if (bytes_per_thread > ops->scratch_size)
        ops->scratch_size = (bytes_per_thread + 63) / 64 * 64;
}

/* The `repeat` of a table that records nothing. */
static inline void run_afresh(const Ops *ops, CallList *calls, void *context)
{
    calls(context);
}

/* Calls `strand` for each index below `count`. Strands only call ops, and none touches what another writes, so the
 * CPU's threads run them at once. A device queues them in order, and an observer hears them so. It is in
 * observe/observer.c. */
void ops_each(const Ops *ops, int count, Strand *strand, const void *args);

/* Tells any observer that the nth run of the same calls starts, on the next strip of rows. n counts from 1. */
void ops_start_strip(const Ops *ops, int n);

/* Returns the number of slots that ops_each uses for `count` strands. */
static inline int ops_slots(const Ops *ops, int count)
{
    return min_int(count, ops->slots);
}

/* Fills the table for a back end, and wraps each op. HSLM_ISA may force the code path. Returns false if the back end is
 * missing or cannot honour a setting in `numerics`; the message names the key. */
bool ops_open(Ops *ops, BackendKind backend, const Numerics *numerics, Extent extent, Error *error);
