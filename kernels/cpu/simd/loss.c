/* Cross-entropy and its gradient, in place on logits [tokens][vocab]. Threads share out the rows.
 *
 *     losses[row] = log Σ exp(x - max x) - (x[target] - max x)
 *     x           = weight · (softmax(x) - onehot(target)), unless weight is 0 */
#include "kernels/cpu/simd/softmax.h"

static void cross_entropy(const Ops *ops, const char *name, Span span, LossScope scope, Tensor logits, real_t *losses)
{
    int vocab = logits.cols;
#pragma omp parallel
    shared_for (row, logits.rows) {
        real_t *x = tensor_row(logits, row);
        if (span_position(span, row) < scope.first_scored) {
            memset(x, 0, (size_t)vocab * sizeof *x);
            losses[row] = 0;
            continue;
        }
        Token target = span_token(span, row)[1];
        real_t largest = row_max(x, vocab), margin = x[target] - largest;
        real_t total = exponentiate(x, vocab, vocab, largest);
        losses[row] = real_log(total) - margin;
        if (scope.weight != 0) {
            row_scale(x, vocab, scope.weight / total);
            x[target] -= scope.weight;
        }
    }
}

void install_loss(Ops *ops)
{
    ops->cross_entropy = cross_entropy;
}
