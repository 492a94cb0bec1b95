#include "kernels/plain/plain.h"

static void quantize(const Ops *ops, const char *name, Quantizer quantizer, const Weights *weights)
{
    const real_t *w = weights->latent.data;
    size_t count = (size_t)weights->latent.rows * (size_t)weights->latent.cols;
    LongSum size = {0}, kept_size = {0};
    for (size_t i = 0; i < count; i++)
        long_add(&size, (sum_t)real_abs(w[i]), 1);
    KeepRule rule = keep_rule(quantizer, long_total(size) / (real_t)count);

    int64_t kept = 0, flips = 0;
    for (size_t i = 0; i < count; i++) {
        int8_t trit = trit_of(w[i], rule);
        long_add(&kept_size, trit ? (sum_t)real_abs(w[i]) : 0, 1);
        kept += trit != 0;
        flips += trit != weights->trits[i];
        weights->trits[i] = trit;
    }
    real_t alpha = quantizer_alpha(quantizer, rule, long_total(kept_size), kept);
    *weights->summary = (TritSummary){.alpha = alpha, .zeros = (int64_t)count - kept, .flips = flips};
}

/* The plain products read the trits as they are. */
static void prepare(const Ops *ops, const char *name, const Weights *weights)
{
}

void install_quantizer(Ops *ops)
{
    ops->quantize = quantize;
    ops->prepare = prepare;
}
