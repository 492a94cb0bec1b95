/* Rotary positions and causal attention.
 *
 * A task is one head of one window. With Q queries, T keys and a head width of D, its q and out are [Q][D], its k and v
 * are [T][D], and its weights are [Q][T]. Query p has position span.first + p, and sees the keys up to that one. Q = T
 * except in sampling, which has no backward pass. */
#include "kernels/plain/plain.h"

/* Rotates each pair of columns in each head of x [tokens][heads · D] by its position's angle, or back by it. */
static void rotate(const Ops *ops, const char *name, const Rotation *rotation, Span span, Tensor x, bool backward)
{
    int pairs = rotation->cos.cols / 2, head_cols = x.cols / rotation->heads;
#pragma omp parallel for
    for (int row = 0; row < x.rows; row++)
        for (real_t *head = tensor_row(x, row); head < tensor_row(x, row) + x.cols; head += head_cols)
            for (int pair = 0; pair < pairs; pair++)
                rotate_pair(rotation, span_position(span, row), pair, backward, head);
}

/* weights = scale · q kᵀ, up to the diagonal. */
static void scores(const Ops *ops, const char *name, const Attention *a)
{
#pragma omp parallel for
    for (int task = 0; task < a->span.windows * a->heads; task++) {
        Tensor q = head_part(a, a->q, task), k = head_part(a, a->k, task), weights = head_part(a, a->weights, task);
        for (int p = 0; p < q.rows; p++)
            for (int s = 0; s <= a->span.first + p; s++)
                tensor_row(weights, p)[s] =
                    (real_t)chain(0, tensor_row(q, p), 1, tensor_row(k, s), 1, q.cols) * a->scale;
    }
}

/* Replaces each row of weights with its softmax up to the diagonal, and with 0 past it. */
static void softmax(const Ops *ops, const char *name, const Attention *a)
{
#pragma omp parallel for
    for (int task = 0; task < a->span.windows * a->heads; task++) {
        Tensor weights = head_part(a, a->weights, task);
        for (int p = 0; p < weights.rows; p++) {
            int keys = a->span.first + p + 1;
            real_t *row = tensor_row(weights, p), total;
            exponentiate(row, keys, &total);
            for (int s = 0; s < a->span.length; s++)
                row[s] = s < keys ? row[s] * (1 / total) : 0;
        }
    }
}

/* out[p] = Σ weights[p][s] · values[s], over s up to the query's position. */
static void mix_earlier(Tensor weights, int first, Tensor values, Tensor out)
{
    for (int p = 0; p < out.rows; p++)
        for (int i = 0; i < out.cols; i++)
            tensor_row(out, p)[i] =
                (real_t)chain(0, tensor_row(weights, p), 1, values.data + i, values.stride, first + p + 1);
}

/* out[s] = Σ weights[p][s] · values[p], over the queries p that send gradient to s: every p ≥ s with
 * ATTENTION_GRAD_FULL, and otherwise only p = s. */
static void mix_later(Tensor weights, AttentionGrad kind, Tensor values, Tensor out)
{
    for (int s = 0; s < out.rows; s++) {
        int queries = kind == ATTENTION_GRAD_FULL ? out.rows - s : 1;
        for (int i = 0; i < out.cols; i++)
            tensor_row(out, s)[i] = (real_t)chain(0, tensor_row(weights, s) + s, weights.stride,
                                                  tensor_row(values, s) + i, values.stride, queries);
    }
}

/* out = weights v. */
static void mix(const Ops *ops, const char *name, const Attention *a)
{
#pragma omp parallel for
    for (int task = 0; task < a->span.windows * a->heads; task++)
        mix_earlier(head_part(a, a->weights, task), a->span.first, head_part(a, a->v, task),
                    head_part(a, a->out, task));
}

/* With dweights = dout vᵀ:  dscores = (dweights - Σ weights · dweights) · weights · scale. */
static void score_gradients(Tensor weights, Tensor v, Tensor dout, real_t scale, Tensor dscores)
{
    for (int p = 0; p < weights.rows; p++) {
        const real_t *weight = tensor_row(weights, p);
        real_t *d = tensor_row(dscores, p);
        LaneSum dot = {0};
        for (int s = 0; s <= p; s++) {
            d[s] = (real_t)chain(0, tensor_row(dout, p), 1, tensor_row(v, s), 1, v.cols);
            lane_add(&dot, s, (sum_t)weight[s], (sum_t)d[s]);
        }
        real_t total = (real_t)lane_total(dot);
        for (int s = 0; s <= p; s++)
            d[s] = (d[s] - total) * weight[s] * scale;
    }
}

/* dq = dscores k, dk = dscoresᵀ q, and dv = weightsᵀ dout. Each thread keeps dscores [T][T] in its scratch. */
static void attention_backward(const Ops *ops, const char *name, const Attention *a, const AttentionGradient *d)
{
    int length = a->span.length;
#pragma omp parallel for num_threads(ops->threads)
    for (int task = 0; task < a->span.windows * a->heads; task++) {
        Tensor dscores = tensor_packed(thread_scratch(ops), length, length);
        Tensor weights = head_part(a, a->weights, task), dout = head_part(a, d->out, task);
        score_gradients(weights, head_part(a, a->v, task), dout, a->scale, dscores);
        mix_earlier(dscores, 0, head_part(a, a->k, task), head_part(a, d->q, task));
        mix_later(dscores, d->kind, head_part(a, a->q, task), head_part(a, d->k, task));
        mix_later(weights, d->kind, dout, head_part(a, d->v, task));
    }
}

void install_attention(Ops *ops)
{
    need_scratch(ops, (size_t)ops->extent.context * (size_t)ops->extent.context * sizeof(real_t));
    ops->rotate = rotate;
    ops->scores = scores;
    ops->softmax = softmax;
    ops->mix = mix;
    ops->attention_backward = attention_backward;
}
