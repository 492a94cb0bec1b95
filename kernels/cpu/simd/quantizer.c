/* Quantizes latent weights [in][out] to trits, in two passes over the flat array. The first finds mean |w|, which sets
 * the threshold. The second writes the trits, sums the kept |w| for alpha, and counts zeros and flips. A task is
 * a chunk of a long sum. */
#include "kernels/cpu/simd/sums.h"

typedef struct {
    real_t kept_sum; /* of |w|, where the trit is not 0 */
    int kept, flips;
} TritCounts;

static real_t abs_sum(const real_t *w, int count)
{
    VecLaneSum sum = {0};
    for (int i = 0; i < count; i += LANES)
        lane_add(&sum, vec_abs(vec_load(w + i, count - i)), vec_splat(1));
    return lane_total(sum);
}

/* Overwrites one chunk's trits. They are first computed as integers as wide as real_t, and a second loop, which the
 * compiler vectorizes, narrows and counts them. */
static TritCounts quantize_chunk(const real_t *w, int count, KeepRule rule, int8_t *restrict trits)
{
    real_bits_t next[SUM_CHUNK];
    VecLaneSum kept_sum = {0};
    for (int i = 0; i < count; i += LANES) {
        Vec value = vec_load(w + i, count - i), magnitude = vec_abs(value);
        VecBits keep = (rule.divisor == 1 ? magnitude : magnitude / rule.divisor) > rule.threshold;
        VecBits trit = keep & ((value < 0) | 1); /* true is -1, so this is -1, 0 or 1 */
        lane_add(&kept_sum, vec_zero_where(~keep, magnitude), vec_splat(1));
        memcpy(next + i, &trit, sizeof trit);
    }
    uint16_t kept = 0, flips = 0; /* 16 bits hold any count in a chunk, and vectorize better */
    for (int i = 0; i < count; i++) {
        int8_t trit = (int8_t)next[i];
        kept += trit & 1;
        flips += trit != trits[i];
        trits[i] = trit;
    }
    return (TritCounts){lane_total(kept_sum), kept, flips};
}

typedef struct {
    const real_t *w;
    int8_t *trits;
    size_t count;
    real_t *sums; /* one for each chunk */
    KeepRule rule;
    _Atomic int64_t *kept, *flips;
} QuantizeArgs;

static void measure_chunks(const void *args, Range chunks)
{
    const QuantizeArgs *q = args;
    for (int chunk = chunks.begin; chunk < chunks.end; chunk++)
        q->sums[chunk] = abs_sum(q->w + chunk_start(chunk), chunk_size(q->count, chunk));
}

static void quantize_chunks(const void *args, Range chunks)
{
    const QuantizeArgs *q = args;
    int64_t kept = 0, flips = 0;
    for (int chunk = chunks.begin; chunk < chunks.end; chunk++) {
        size_t start = chunk_start(chunk);
        TritCounts counts = quantize_chunk(q->w + start, chunk_size(q->count, chunk), q->rule, q->trits + start);
        q->sums[chunk] = counts.kept_sum;
        kept += counts.kept;
        flips += counts.flips;
    }
    *q->kept += kept;
    *q->flips += flips;
}

static void quantize(const Ops *ops, const char *name, Quantizer quantizer, const Weights *weights)
{
    size_t count = (size_t)weights->latent.rows * (size_t)weights->latent.cols;
    int chunks = chunk_count(count);
    _Atomic int64_t kept = 0, flips = 0;
    QuantizeArgs q = {weights->latent.data, weights->trits, count, thread_scratch(ops), .kept = &kept, .flips = &flips};
    team_for(ops->team, chunks, 1, measure_chunks, &q);
    q.rule = keep_rule(quantizer, lane_sum(q.sums, chunks) / (real_t)count);
    team_for(ops->team, chunks, 1, quantize_chunks, &q);
    real_t alpha = quantizer_alpha(quantizer, q.rule, lane_sum(q.sums, chunks), kept);
    *weights->summary = (TritSummary){.alpha = alpha, .zeros = (int64_t)count - kept, .flips = flips};
}

void install_quantizer(Ops *ops)
{
    need_scratch(ops, (size_t)chunk_count(ops->extent.count) * sizeof(real_t));
    ops->quantize = quantize;
}
