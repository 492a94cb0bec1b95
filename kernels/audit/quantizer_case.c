/* The case of `quantize`. */
#include "kernels/audit/cases.h"

typedef enum { WEIGHTS_RANDOM, WEIGHTS_TIED, WEIGHTS_TINY, WEIGHTS_ZERO, WEIGHT_KINDS } WeightKind;

static long double mean_above(const real_t *w, size_t count, long double threshold)
{
    long double sum = 0, kept = 0;
    for (size_t i = 0; i < count; i++) {
        sum += fabsl(w[i]) > threshold ? fabsl(w[i]) : 0;
        kept += fabsl(w[i]) > threshold;
    }
    return kept > 0 ? sum / kept : 1;
}

static long double mean_size(const real_t *w, size_t count)
{
    return mean_above(w, count, -1);
}

/* Random weights keep clear of the threshold, so that no order of summing can change a trit. Tied ones have a mean size
 * of exactly 1 in any order, which puts half of them right on absmean's threshold. */
static void draw_weights(Trial *trial, WeightKind kind, Quantizer quantizer, real_t *w, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        real_t random = draw_real(trial, DRAW_ANY), tied = i % 2 ? (real_t)-1.5 : i + 1 < count ? (real_t)0.5 : 1;
        w[i] = (real_t[]){random, tied, random * (real_t)1e-8, 0}[kind];
    }
    long double threshold = (quantizer == QUANTIZER_TWN ? 0.7L : 0.5L) * mean_size(w, count);
    for (size_t i = 0; kind != WEIGHTS_TIED && i < count; i++)
        if (fabsl(fabsl(w[i]) - threshold) < threshold / 1000)
            w[i] *= (real_t)1.003;
}

void quantize_case(Trial *trial)
{
    size_t count = (size_t)trial->shape.width * (size_t)trial->shape.other;
    Quantizer quantizer = trial_choose(trial, "absmean", 2) ? QUANTIZER_ABSMEAN : QUANTIZER_TWN;
    Weights weights = {new_packed(trial, trial->shape.width, trial->shape.other, DRAW_NOTHING), .scale = 1};
    real_t *w = trial_host(trial, weights.latent.data);
    draw_weights(trial, (WeightKind)trial_choose(trial, "weights", WEIGHT_KINDS), quantizer, w, count);
    weights.trits = new_trits(trial, count);
    weights.summary = trial_block(trial, sizeof(TritSummary));
    weights.prepared =
        trial_opaque_block(trial, trial->ops->prepared_size(trial->ops, weights.latent.rows, weights.latent.cols));
    TRIAL_CALL(trial, quantize, quantizer, &weights);

    long double mean = mean_size(w, count);
    long double alpha = quantizer == QUANTIZER_TWN ? mean_above(w, count, 0.7L * mean) : mean > 1e-6L ? mean : 1;
    trial->terms = (int)count;
    expect_same(trial, weights.trits, count, 1);
    expect_near(trial, &weights.summary->alpha, exactly(alpha));
    expect_anything(trial, &weights.summary->alpha + 1,
                    offsetof(TritSummary, zeros) / sizeof(real_t) - 1); /* padding */
    expect_same(trial, &weights.summary->zeros, 1, sizeof(int64_t));
    expect_same(trial, &weights.summary->flips, 1, sizeof(int64_t));
}
