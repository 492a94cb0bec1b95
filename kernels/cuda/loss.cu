#include "kernels/cuda/reduce.cuh"

template <typename Sum> __global__ void cross_entropy_kernel(Span span, LossScope scope, Tensor logits, real_t *losses)
{
    int row = own_row(), target = span_token(span, row)[1];
    real_t *x = tensor_row(logits, row);
    bool owns_target = target % blockDim.x == threadIdx.x;
    if (span_position(span, row) < scope.first_scored) {
        for (int i = threadIdx.x; i < logits.cols; i += blockDim.x)
            x[i] = 0;
        if (owns_target)
            losses[row] = 0;
        return;
    }
    real_t target_logit = owns_target ? x[target] : 0, total, largest = exponentiate<Sum>(x, logits.cols, &total);
    for (int i = threadIdx.x; i < logits.cols; i += blockDim.x)
        x[i] *= scope.weight / total;
    if (owns_target) {
        x[target] -= scope.weight;
        losses[row] = log(total) - (target_logit - largest);
    }
}

static void cross_entropy(const Ops *ops, const char *name, Span span, LossScope scope, Tensor logits, real_t *losses)
{
    launch(ops, WITH_SUMS(ops, SUMS_LOSS, cross_entropy_kernel), block_per_row(logits.rows, logits.cols), span, scope,
           logits, losses);
}

template <typename Sum> __global__ void sum_kernel(const real_t *x, size_t count, Totals totals)
{
    Sum sum = 0;
    for (size_t i = flat_start(); i < count; i += flat_step())
        sum += (Sum)x[i];
    contribute(totals, 0, sum);
}

static void sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    Totals totals = {out, ops->scratch};
    launch(ops, WITH_SUMS(ops, SUMS_LOSS, sum_kernel), flat_shape(count), x, count, totals);
    finish_totals(ops, SUMS_LOSS, flat_shape(count), totals, 1);
}

void install_loss(Ops *ops)
{
    ops->cross_entropy = cross_entropy;
    ops->sum = sum;
}
