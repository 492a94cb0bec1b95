/* The op table: all the arithmetic of a step, as coarse calls on memory that the back end owns.
 * kernels/plain defines each op, bit for bit, and other back ends override entries. docs/numerics.md gives the order
 * of every sum. Ops return nothing and allocate nothing. `name` is the calling layer's, for tracing. */
#pragma once

#include "base/error.h"
#include "kernels/operands.h"

/* The largest sizes that ops will see, for the back end's scratch memory. */
typedef struct {
    int width;    /* any side of any matrix */
    int context;  /* of attention and the VSA stream */
    size_t count; /* values in any flat array */
} Extent;

typedef struct Observation Observation; /* in kernels/observe/observer.h */

/* Makes the same calls with the same arguments every time, and copies nothing to or from the host. */
typedef void OpList(void *context);

typedef struct Ops Ops;
struct Ops {
    const char *isa;
    int threads;
    int micro_batch_tokens;    /* about how many it likes in flight */
    size_t scratch_size; /* per thread, a multiple of 64 */
    char *scratch;       /* threads × scratch_size bytes; the caller sets it before the first op */
    Extent extent;
    SumWidth sums[SUM_SITES];       /* as the entries really add */
    void *state;                    /* the back end's own */
    const Observation *observation; /* NULL unless the table is wrapped */

    /* A device can fail at any time. From then on ops do nothing, downloads give zeros, and `check` says why. */
    bool (*check)(const Ops *, Error *);
    void (*close)(Ops *); /* once all memory is released */

    /* Runs a list, which the back end may record and replay instead when it comes again. */
    void (*repeat)(const Ops *, OpList *, void *context);

    /* Memory. `allocate` zeroes, aligns to 64 bytes, and gives NULL when there is too little. */
    const char *memory_name;
    size_t (*available)(const Ops *, size_t host_bytes); /* given how much of the host's may be used */
    void *(*allocate)(const Ops *, size_t bytes);
    void (*release)(const Ops *, void *memory, size_t bytes);
    void (*upload)(const Ops *, void *to, const void *host, size_t bytes);
    void (*download)(const Ops *, void *host, const void *from, size_t bytes);
    size_t (*prepared_size)(const Ops *, int in, int out); /* of a ternary matrix */

    /* out = table[token] + positions[position]; positions is optional. */
    void (*embed)(const Ops *, const char *name, Span, Tensor table, Tensor positions, Tensor out);
    void (*embed_gradient)(const Ops *, const char *name, Span, Tensor dy, Tensor dtable, Accumulation);

    /* out = x · inverse · gain, where inverse, one per row, is 1 / sqrt(mean(x²) + ε). gain and add are optional. */
    void (*rms_norm)(const Ops *, const char *name, Tensor x, const real_t *gain, real_t *inverse, Tensor out);
    void (*rms_norm_backward)(const Ops *, const char *name, Tensor x, const real_t *gain, const real_t *inverse,
                              Tensor dy, Tensor add, Tensor dx);
    void (*gain_gradient)(const Ops *, const char *name, Tensor x, const real_t *inverse, Tensor dy, real_t *dgain,
                          Accumulation);

    /* y = then(α x W);  dx = then(α dy Wᵀ);  dw = α xᵀ dy, with α applied after the last slice;  dbias = Σ dy. */
    void (*linear)(const Ops *, const char *name, const Weights *, Tensor x, Tensor y, Epilogue);
    void (*linear_backward)(const Ops *, const char *name, const Weights *, Tensor dy, Tensor dx, Epilogue);
    void (*weight_gradient)(const Ops *, const char *name, const Weights *, Tensor x, Tensor dy, Tensor dw, Accumulation,
                            Sparse);
    void (*bias_gradient)(const Ops *, const char *name, Tensor dy, real_t *dbias, Accumulation);

    /* y = then(x): the end of a product, for those who split one. y may be x. */
    void (*apply_epilogue)(const Ops *, const char *name, Tensor x, Tensor y, Epilogue);

    /* In place. Turning backward is the gradient of turning forward. */
    void (*rotate)(const Ops *, const char *name, const Rotation *, Span, Tensor x, bool backward);

    /* weights = scale · q kᵀ;  weights = softmax(weights);  out = weights v. Each over the keys up to the query's. */
    void (*scores)(const Ops *, const char *name, const Attention *);
    void (*softmax)(const Ops *, const char *name, const Attention *);
    void (*mix)(const Ops *, const char *name, const Attention *);
    void (*attention_backward)(const Ops *, const char *name, const Attention *, const AttentionGradient *);

    /* out = silu(gate) · up. The backward op overwrites gate and up with their gradients. */
    void (*swiglu)(const Ops *, const char *name, Tensor gate, Tensor up, Tensor out);
    void (*swiglu_backward)(const Ops *, const char *name, Tensor gate, Tensor up, Tensor dy);

    /* The VSA stream, in rows of VSA_TRITS: u from each token's row of `table`; next from u, and x += its offset. */
    void (*vsa_start)(const Ops *, const char *name, Span, const int8_t *table, int8_t *u);
    void (*vsa_step)(const Ops *, const char *name, Span, const int8_t *u, int8_t *next, Tensor x);

    /* One loss per row, 0 where it is not scored. The logits become their gradient, or are left undefined. */
    void (*cross_entropy)(const Ops *, const char *name, Span, LossScope, Tensor logits, real_t *losses);

    /* On flat arrays. `combine` is out = a x + b y, and out may be either. */
    void (*sum)(const Ops *, const char *name, const real_t *x, size_t count, real_t *out);
    void (*square_sum)(const Ops *, const char *name, const real_t *x, size_t count, real_t *out);
    void (*combine)(const Ops *, const char *name, real_t a, const real_t *x, real_t b, const real_t *y, size_t count,
                    real_t *out);

    /* Fills in the state from `loss` on. Once it says diverged, `adam`, `momentum` and `descend` do nothing. */
    void (*clip)(const Ops *, const char *name, const Clipping *, StepState *);
    /* Update the moments from the clipped gradient. `adam` leaves its direction with weight decay, and `momentum`
     * leaves g + β₁ (m - g). `descend` is weights -= rate · trust · direction. */
    void (*adam)(const Ops *, const char *name, const Update *);
    void (*momentum)(const Ops *, const char *name, const Update *);
    void (*descend)(const Ops *, const char *name, const Update *);

    /* For Muon: x /= max(sqrt(*square_sum), 1e-7), and a dense product. */
    void (*normalize)(const Ops *, const char *name, real_t *x, size_t count, const real_t *square_sum);
    void (*multiply)(const Ops *, const char *name, Tensor left, Tensor right, Transpose, Tensor out);

    /* Shadow weights to trits and summary; then trits to the back end's own form. */
    void (*quantize)(const Ops *, const char *name, Quantizer, const Weights *);
    void (*prepare)(const Ops *, const char *name, const Weights *);

    /* y = x, rounded to a narrow format and widened again. y may be x. */
    void (*round_to_format)(const Ops *, const char *name, const Rounding *, Tensor x, Tensor y);
};

/* While a table is being filled in. */
static inline void need_scratch(Ops *ops, size_t bytes_per_thread)
{
    if (bytes_per_thread > ops->scratch_size)
        ops->scratch_size = (bytes_per_thread + 63) / 64 * 64;
}

/* The `repeat` of a table that records nothing. */
static inline void run_afresh(const Ops *ops, OpList *calls, void *context)
{
    calls(context);
}

/* Fills the table for a back end. HSLM_ISA may force the code path. A back end refuses, by its key's name, any
 * setting in `numerics` that it cannot honour. */
bool ops_open(Ops *ops, BackendKind backend, const Numerics *numerics, Extent extent, Error *error);
