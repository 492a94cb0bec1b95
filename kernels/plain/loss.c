/* The cross-entropy loss, its gradient, and the sum of the losses. */
#include <string.h>

#include "base/math/elementary.h"
#include "kernels/plain/plain.h"

real_t exponentiate(real_t *x, int count, real_t *total)
{
    real_t largest = (real_t)-INFINITY;
    for (int i = 0; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    LaneSum sum = {0};
    for (int i = 0; i < count; i++) {
        x[i] = real_exp(x[i] - largest);
        lane_add(&sum, i, (sum_t)x[i], 1);
    }
    *total = (real_t)lane_total(sum);
    return largest;
}

/* For each row x of logits [tokens][vocab]: loss = -log softmax(x)[target], and x becomes its gradient, weight ·
 * (softmax(x) - onehot(target)). Both are 0 at a position that is not scored. */
static void cross_entropy(const Ops *ops, const char *name, Span span, LossScope scope, Tensor logits, real_t *losses)
{
#pragma omp parallel for
    for (int row = 0; row < logits.rows; row++) {
        real_t *x = tensor_row(logits, row);
        if (span_position(span, row) < scope.first_scored) {
            memset(x, 0, (size_t)logits.cols * sizeof *x);
            losses[row] = 0;
            continue;
        }
        Token target = span_token(span, row)[1];
        real_t target_logit = x[target], total, largest = exponentiate(x, logits.cols, &total);
        losses[row] = real_log(total) - (target_logit - largest);
        for (int i = 0; i < logits.cols; i++)
            x[i] *= scope.weight / total;
        x[target] -= scope.weight;
    }
}

static void sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    LongSum total = {0};
    for (size_t i = 0; i < count; i++)
        long_add(&total, (sum_t)x[i], 1);
    *out = long_total(total);
}

void install_loss(Ops *ops)
{
    ops->cross_entropy = cross_entropy;
    ops->sum = sum;
}
