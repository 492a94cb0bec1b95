/* Latent weights to trits, as a flat array that the grid strides through.
 *
 * It takes two sums over the grid, and the second needs the first, so there are three kernels:
 *     sizes_kernel      Σ |w|, whose mean sets the threshold
 *     trits_kernel      the trits, Σ |w| over the kept weights, and the counts
 *     summary_kernel    alpha and the totals, in one block
 * Each block stores its partial sums in Tallies, in scratch memory. All blocks have one size, so every block that adds
 * up the first sum gets the same bits, and the same threshold. */
#include "kernels/cuda/reduce.cuh"

template <typename Sum> struct Tallies {
    Sum size[FLAT_BLOCKS_MAX], kept_size[FLAT_BLOCKS_MAX];
    int64_t kept[FLAT_BLOCKS_MAX], flips[FLAT_BLOCKS_MAX];
};

struct Quantizing {
    Quantizer quantizer;
    Weights weights;
    size_t count;
    void *tallies;
    unsigned partials;
};

template <typename Sum> __global__ void sizes_kernel(Quantizing job)
{
    Sum size = 0;
    for (size_t i = flat_start(); i < job.count; i += flat_step())
        size += (Sum)real_abs(job.weights.latent.data[i]);
    store_partial(((Tallies<Sum> *)job.tallies)->size, size);
}

template <typename Sum> __device__ KeepRule rule_of(const Quantizing &job, const Tallies<Sum> *tallies)
{
    return keep_rule(job.quantizer, (real_t)sum_partials(tallies->size, job.partials) / (real_t)job.count);
}

template <typename Sum> __global__ void trits_kernel(Quantizing job)
{
    Tallies<Sum> *tallies = (Tallies<Sum> *)job.tallies;
    KeepRule rule = rule_of(job, tallies);
    Sum kept_size = 0;
    int64_t kept = 0, flips = 0;
    for (size_t i = flat_start(); i < job.count; i += flat_step()) {
        real_t weight = job.weights.latent.data[i];
        int8_t trit = trit_of(weight, rule);
        kept_size += trit ? (Sum)real_abs(weight) : 0;
        kept += trit != 0;
        flips += trit != job.weights.trits[i];
        job.weights.trits[i] = trit;
    }
    store_partial(tallies->kept_size, kept_size);
    store_partial(tallies->kept, kept);
    store_partial(tallies->flips, flips);
}

template <typename Sum> __global__ void summary_kernel(Quantizing job)
{
    const Tallies<Sum> *tallies = (const Tallies<Sum> *)job.tallies;
    KeepRule rule = rule_of(job, tallies);
    real_t kept_size = (real_t)sum_partials(tallies->kept_size, job.partials);
    int64_t kept = sum_partials(tallies->kept, job.partials), flips = sum_partials(tallies->flips, job.partials);
    if (threadIdx.x == 0)
        *job.weights.summary = {quantizer_alpha(job.quantizer, rule, kept_size, kept), (int64_t)job.count - kept,
                                flips};
}

static void quantize(const Ops *ops, const char *name, Quantizer quantizer, const Weights *weights)
{
    size_t count = (size_t)weights->latent.rows * weights->latent.cols;
    LaunchShape shape = flat_shape(count);
    Quantizing job = {quantizer, *weights, count, ops->scratch, shape.grid.x};
    launch(ops, WITH_SUMS(ops, SUMS_QUANTIZER, sizes_kernel), shape, job);
    launch(ops, WITH_SUMS(ops, SUMS_QUANTIZER, trits_kernel), shape, job);
    launch(ops, WITH_SUMS(ops, SUMS_QUANTIZER, summary_kernel), {1, shape.threads}, job);
}
