/* Causal attention, on the dense matmul kernel, which skips the tiles past the diagonal.
 *
 * A task is one head of one window. With Q queries, T keys and a head width of D, its q and out are [Q][D], its k and v
 * are [T][D], and its weights are [Q][T]. Q = T except in sampling, which has no backward pass.
 *
 *     forward    weights = softmax(scale · q kᵀ)       out = weights v
 *     backward   dweights = dout vᵀ                    dscores = (dweights - Σ weights · dweights) · weights · scale
 *                dq = dscores k                        dk = dscoresᵀ q        dv = weightsᵀ dout
 *
 * Threads share out the tasks. If that would leave threads idle, each task is cut into strips of rows of equal work.
 * Scratch holds one task's dscores, [T][T] with padded rows, and then the dense kernel's panel. */
#include "kernels/cpu/simd/matmul.h"
#include "kernels/cpu/simd/softmax.h"

/* A range of one task's queries, or of its keys. */
typedef struct {
    int task;
    Range rows;
} Strip;

static int task_count(const Attention *a)
{
    return a->span.windows * a->heads;
}

static int strips_per_task(const Ops *ops, const Attention *a)
{
    return parts_per_task(ops, task_count(a), span_queries(a->span));
}

static Strip query_strip(const Attention *a, int index, int parts)
{
    return (Strip){index / parts, causal_part(span_queries(a->span), index % parts, parts)};
}

/* An early key has the most work, as a late query does. So the key strips are the query strips mirrored. */
static Strip key_strip(const Attention *a, int index, int parts)
{
    Strip strip = query_strip(a, index, parts);
    return (Strip){strip.task, {a->span.length - strip.rows.end, a->span.length - strip.rows.begin}};
}

static Tensor rows_in(Tensor t, Range rows)
{
    return tensor_rows(t, rows.begin, rows.end - rows.begin);
}

static Tensor strip_of(const Attention *a, Tensor t, Strip strip)
{
    return rows_in(head_part(a, t, strip.task), strip.rows);
}

/* Returns the keys or values that a strip of queries attends to: all up to its last position. */
static Tensor seen_by(const Attention *a, Tensor t, Strip strip)
{
    return tensor_rows(head_part(a, t, strip.task), 0, a->span.first + strip.rows.end);
}

/* out = factor · queries keysᵀ, up to the diagonal. The last query has the position of the last key. */
static void causal_scores(Tensor queries, Tensor keys, real_t factor, Tensor out, void *scratch)
{
    Matmul matmul = {queries,
                     keys,
                     tensor_cols(out, 0, keys.rows),
                     TRANSPOSE_RIGHT,
                     .factor = factor,
                     .causal = CAUSAL_OUT,
                     .diagonal = keys.rows - queries.rows};
    dense_matmul_alone(&matmul, scratch);
}

/* out[p] = Σ weights[p][s] · values[s], over s up to query p's position. The last query has that of the last value. */
static void mix_earlier(Tensor weights, Tensor values, Tensor out, void *scratch)
{
    Matmul matmul = {tensor_cols(weights, 0, values.rows), values, out, .factor = 1, .causal = CAUSAL_LEFT,
                     .diagonal = values.rows - out.rows};
    dense_matmul_alone(&matmul, scratch);
}

/* out[s] = Σ weights[p][s] · values[p] for each s in `keys`, over the queries p that send gradient to s: every p ≥ s
 * with ATTENTION_GRAD_FULL, and otherwise only p = s. */
static void mix_later(Tensor weights, AttentionGrad kind, Tensor values, Range keys, Tensor out, void *scratch)
{
    if (kind == ATTENTION_GRAD_FULL) {
        Range later = {keys.begin, values.rows};
        Matmul matmul = {tensor_cols(rows_in(weights, later), keys.begin, keys.end - keys.begin),
                         rows_in(values, later),
                         rows_in(out, keys),
                         TRANSPOSE_LEFT,
                         .factor = 1,
                         .causal = CAUSAL_LEFT_TRANSPOSED};
        dense_matmul_alone(&matmul, scratch);
        return;
    }
    for (int s = keys.begin; s < keys.end; s++) {
        Vec own = vec_splat(tensor_row(weights, s)[s]);
        for (int i = 0, left = out.cols; left > 0; i += LANES, left -= LANES)
            vec_store(tensor_row(out, s) + i, vec_fma(own, vec_load(tensor_row(values, s) + i, left), (Vec){0}), left);
    }
}

static void scores(const Ops *ops, const char *name, const Attention *a)
{
    int parts = strips_per_task(ops, a);
#pragma omp parallel num_threads(ops->threads)
    shared_for (i, task_count(a) * parts) {
        Strip strip = query_strip(a, i, parts);
        causal_scores(strip_of(a, a->q, strip), seen_by(a, a->k, strip), a->scale, strip_of(a, a->weights, strip),
                      thread_scratch(ops));
    }
}

static void softmax(const Ops *ops, const char *name, const Attention *a)
{
    int parts = strips_per_task(ops, a), length = a->span.length;
#pragma omp parallel
    shared_for (i, task_count(a) * parts) {
        Strip strip = query_strip(a, i, parts);
        Tensor weights = head_part(a, a->weights, strip.task);
        for (int p = strip.rows.begin; p < strip.rows.end; p++) {
            real_t *row = tensor_row(weights, p);
            int keys = a->span.first + p + 1, done = min_int(round_up(keys, LANES), length);
            row_scale(row, done, 1 / exponentiate(row, keys, length, row_max(row, keys)));
            for (int s = done; s < length; s += LANES)
                vec_store(row + s, (Vec){0}, length - s);
        }
    }
}

static void mix(const Ops *ops, const char *name, const Attention *a)
{
    int parts = strips_per_task(ops, a);
#pragma omp parallel num_threads(ops->threads)
    shared_for (i, task_count(a) * parts) {
        Strip strip = query_strip(a, i, parts);
        mix_earlier(strip_of(a, a->weights, strip), seen_by(a, a->v, strip), strip_of(a, a->out, strip),
                    thread_scratch(ops));
    }
}

/* Turns the given rows of dweights into dscores, in place. It also stores the zeros that a tile reads past the
 * diagonal. The rows are padded, so whole vectors may be stored. */
static void softmax_backward(Tensor weights, real_t scale, Range queries, Tensor gradient)
{
    for (int p = queries.begin; p < queries.end; p++) {
        const real_t *weight = tensor_row(weights, p);
        real_t *d = tensor_row(gradient, p), total = lane_dot(weight, d, p + 1);
        int s = 0;
        for (; s <= p; s += LANES) {
            Vec value = (vec_load(d + s, p + 1 - s) - total) * vec_load(weight + s, p + 1 - s) * scale;
            vec_store(d + s, vec_zero_where(vec_lane_numbers() > p - s, value), LANES);
        }
        for (; s < min_int(p + CAUSAL_MARGIN, gradient.cols); s += LANES)
            vec_store(d + s, (Vec){0}, LANES);
    }
}

/* Prefetches the next task's part of t. A short task ends before the hardware prefetcher has found its pattern. */
static void prefetch_next(const Attention *a, Tensor t, int task, Intent intent)
{
    enum { SHORT = 64 };
    if (task + 1 == task_count(a) || a->span.length > SHORT)
        return;
    Tensor part = head_part(a, t, task + 1);
    prefetch_block(part, 0, part.rows, 0, part.cols + LINE_VALUES - 1, intent);
}

/* Computes dscores and dq for a strip of queries. */
static void backward_to_queries(const Attention *a, const AttentionGradient *d, Strip strip, Tensor dscores,
                                void *scratch)
{
    prefetch_next(a, a->v, strip.task, TO_READ);
    prefetch_next(a, a->weights, strip.task, TO_READ);
    causal_scores(strip_of(a, d->out, strip), seen_by(a, a->v, strip), 1, rows_in(dscores, strip.rows), scratch);
    prefetch_next(a, a->k, strip.task, TO_READ);
    softmax_backward(head_part(a, a->weights, strip.task), a->scale, strip.rows, dscores);
    prefetch_next(a, d->q, strip.task, TO_WRITE);
    prefetch_next(a, a->q, strip.task, TO_READ);
    mix_earlier(rows_in(dscores, strip.rows), seen_by(a, a->k, strip), strip_of(a, d->q, strip), scratch);
}

/* Computes dk and dv for a strip of keys. The task's dscores must be complete. */
static void backward_to_keys(const Attention *a, const AttentionGradient *d, Strip strip, Tensor dscores, void *scratch)
{
    int task = strip.task;
    prefetch_next(a, d->k, task, TO_WRITE);
    mix_later(dscores, d->kind, head_part(a, a->q, task), strip.rows, head_part(a, d->k, task), scratch);
    prefetch_next(a, d->v, task, TO_WRITE);
    mix_later(head_part(a, a->weights, task), d->kind, head_part(a, d->out, task), strip.rows, head_part(a, d->v, task),
              scratch);
}

static size_t dscores_size(int length)
{
    return (size_t)length * padded_stride((size_t)length) * sizeof(real_t);
}

static Tensor dscores_of(const Ops *ops, int thread, int length)
{
    return (Tensor){scratch_of(ops, thread), length, length, (ptrdiff_t)padded_stride((size_t)length)};
}

static void attention_backward(const Ops *ops, const char *name, const Attention *a, const AttentionGradient *d)
{
    int parts = strips_per_task(ops, a), length = a->span.length;
#pragma omp parallel num_threads(ops->threads)
    {
        void *scratch = (char *)thread_scratch(ops) + dscores_size(length);
        if (parts == 1) {
            shared_for (task, task_count(a)) {
                Tensor dscores = dscores_of(ops, omp_get_thread_num(), length);
                backward_to_queries(a, d, (Strip){task, {0, length}}, dscores, scratch);
                backward_to_keys(a, d, (Strip){task, {0, length}}, dscores, scratch);
            }
        } else {
            /* There are fewer tasks than threads, so task i keeps its dscores in thread i's scratch. The barrier after
             * the first loop completes them. */
#pragma omp for
            for (int i = 0; i < task_count(a) * parts; i++)
                backward_to_queries(a, d, query_strip(a, i, parts), dscores_of(ops, i / parts, length), scratch);
#pragma omp for nowait
            for (int i = 0; i < task_count(a) * parts; i++)
                backward_to_keys(a, d, key_strip(a, i, parts), dscores_of(ops, i / parts, length), scratch);
        }
    }
}

void install_attention(Ops *ops)
{
    need_scratch(ops, dscores_size(ops->extent.context) +
                          dense_scratch_size(max_int(ops->extent.context, ops->extent.width)));
    ops->scores = scores;
    ops->softmax = softmax;
    ops->mix = mix;
    ops->attention_backward = attention_backward;
}
