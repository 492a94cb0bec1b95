/* Quantizes a layer's latent weights [in][out] to trits and one scale, alpha. */
#include "kernels/plain/plain.h"

/* A trit is sign(w) if |w| passes a threshold, and otherwise 0. With m = mean |w|:
 *
 *     TWN       the threshold is 0.7 m, and alpha is the mean of the |w| that pass
 *     absmean   the threshold is 0.5 m, and alpha is m (1 stands in for an m of 1e-6 or less) */
static void quantize(const Ops *ops, const char *name, Quantizer quantizer, const Weights *weights)
{
    const real_t *w = weights->latent.data;
    size_t count = (size_t)weights->latent.rows * (size_t)weights->latent.cols;
    LongSum abs_sum = {0}, kept_sum = {0};
    for (size_t i = 0; i < count; i++)
        long_add(&abs_sum, (sum_t)real_abs(w[i]), 1);
    KeepRule rule = keep_rule(quantizer, long_total(abs_sum) / (real_t)count);

    int64_t kept = 0, flips = 0;
    for (size_t i = 0; i < count; i++) {
        int8_t trit = trit_of(w[i], rule);
        long_add(&kept_sum, trit ? (sum_t)real_abs(w[i]) : 0, 1);
        kept += trit != 0;
        flips += trit != weights->trits[i];
        weights->trits[i] = trit;
    }
    real_t alpha = quantizer_alpha(quantizer, rule, long_total(kept_sum), kept);
    *weights->summary = (TritSummary){.alpha = alpha, .zeros = (int64_t)count - kept, .flips = flips};
}

/* The plain matmuls read the trits as they are, so there is nothing to prepare. */
static void prepare(const Ops *ops, const char *name, const Weights *weights)
{
}

void install_quantizer(Ops *ops)
{
    ops->quantize = quantize;
    ops->prepare = prepare;
}
