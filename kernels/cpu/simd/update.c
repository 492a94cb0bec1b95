/* The optimizers' ops, on flat arrays such as one parameter tensor. A task is a chunk of SUM_CHUNK values.
 * kernels/plain/update.c gives the formulas. */
#include "kernels/cpu/simd/sums.h"

typedef struct {
    const real_t *x;
    size_t count;
    real_t *sums; /* one for each chunk */
} SquareSumArgs;

static void square_chunks(const void *args, Range chunks)
{
    const SquareSumArgs *s = args;
    for (int chunk = chunks.begin; chunk < chunks.end; chunk++)
        s->sums[chunk] = lane_dot(s->x + chunk_start(chunk), s->x + chunk_start(chunk), chunk_size(s->count, chunk));
}

static void square_sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    real_t *sums = thread_scratch(ops);
    team_for(ops->team, chunk_count(count), 1, square_chunks, &(SquareSumArgs){x, count, sums});
    *out = lane_sum(sums, chunk_count(count));
}

typedef struct {
    real_t a, b;
    const real_t *x, *y;
    size_t count;
    real_t *out;
} CombineArgs;

static void combine_chunks(const void *args, Range chunks)
{
    CombineArgs c = *(const CombineArgs *)args;
    for (int chunk = chunks.begin; chunk < chunks.end; chunk++) {
        size_t i = chunk_start(chunk);
        for (int left = chunk_size(c.count, chunk); left > 0; i += LANES, left -= LANES)
            vec_store(c.out + i, c.a * vec_load(c.x + i, left) + c.b * vec_load(c.y + i, left), left);
    }
}

static void combine(const Ops *ops, const char *name, real_t a, const real_t *x, real_t b, const real_t *y,
                    size_t count, real_t *out)
{
    team_for(ops->team, chunk_count(count), 1, combine_chunks, &(CombineArgs){a, b, x, y, count, out});
}

/* Stores and returns beta · moment + rest · target, with subnormal results flushed to 0. */
INLINE Vec update_moment(real_t *moment, real_t beta, real_t rest, Vec target, int left)
{
    Vec next = beta * vec_load(moment, left) + rest * target;
    next = vec_zero_where(vec_abs(next) < REAL_LIMIT(MIN), next);
    vec_store(moment, next, left);
    return next;
}

/* Adam on one chunk. It also sums the squares of the weights and of the direction, for LAMB, while they are in
 * registers. The structs come by value, so that the stores cannot alias their fields. */
static void adam_chunk(Update u, StepState state, int chunk, real_t *weight_squares, real_t *direction_squares)
{
    VecLaneSum weights = {0}, directions = {0};
    size_t i = chunk_start(chunk);
    for (int left = chunk_size(u.count, chunk); left > 0; i += LANES, left -= LANES) {
        Vec g = vec_load(u.gradient + i, left) * state.clip_scale, w = vec_load(u.weights + i, left);
        Vec m = update_moment(u.m + i, u.beta1, u.beta1_rest, g, left),
            v = update_moment(u.v + i, u.beta2, u.beta2_rest, g * g, left);
        Vec direction = m / state.correction1 / (vec_sqrt(v / state.correction2) + u.eps) + u.weight_decay * w;
        if (left < LANES) /* lanes past the end must add nothing to the sum */
            direction = vec_zero_where(vec_lane_numbers() >= left, direction);
        vec_store(u.gradient + i, direction, left);
        lane_add(&weights, w, w);
        lane_add(&directions, direction, direction);
    }
    *weight_squares = lane_total(weights);
    *direction_squares = lane_total(directions);
}

typedef struct {
    const Update *update;
    real_t *weight_squares, *direction_squares; /* one of each for each chunk */
} AdamArgs;

static void adam_chunks(const void *args, Range chunks)
{
    const AdamArgs *a = args;
    for (int chunk = chunks.begin; chunk < chunks.end; chunk++)
        adam_chunk(*a->update, *a->update->state, chunk, &a->weight_squares[chunk], &a->direction_squares[chunk]);
}

static void adam(const Ops *ops, const char *name, const Update *u)
{
    if (u->state->diverged)
        return;
    int chunks = chunk_count(u->count);
    real_t *weight_squares = thread_scratch(ops), *direction_squares = weight_squares + chunks;
    team_for(ops->team, chunks, 1, adam_chunks, &(AdamArgs){u, weight_squares, direction_squares});
    if (u->square_sums) {
        u->square_sums[0] = lane_sum(weight_squares, chunks);
        u->square_sums[1] = lane_sum(direction_squares, chunks);
    }
}

static void momentum_chunks(const void *args, Range chunks)
{
    Update u = *(const Update *)args;
    real_t clip_scale = u.state->clip_scale;
    for (int chunk = chunks.begin; chunk < chunks.end; chunk++) {
        size_t i = chunk_start(chunk);
        for (int left = chunk_size(u.count, chunk); left > 0; i += LANES, left -= LANES) {
            Vec g = vec_load(u.gradient + i, left) * clip_scale;
            vec_store(u.gradient + i, g + u.beta1 * (update_moment(u.m + i, u.beta1, u.beta1_rest, g, left) - g), left);
        }
    }
}

static void momentum(const Ops *ops, const char *name, const Update *u)
{
    if (!u->state->diverged)
        team_for(ops->team, chunk_count(u->count), 1, momentum_chunks, u);
}

/* 1 · w + (-step) · direction has the same bits as w - step · direction, so `combine` can do it. */
static void descend(const Ops *ops, const char *name, const Update *u)
{
    if (!u->state->diverged)
        combine(ops, name, 1, u->weights, -step_size(u), u->gradient, u->count, u->weights);
}

typedef struct {
    real_t *x;
    size_t count;
    real_t divisor;
} NormalizeArgs;

static void normalize_chunks(const void *args, Range chunks)
{
    NormalizeArgs n = *(const NormalizeArgs *)args;
    for (int chunk = chunks.begin; chunk < chunks.end; chunk++) {
        real_t *x = n.x + chunk_start(chunk);
        for (int left = chunk_size(n.count, chunk); left > 0; x += LANES, left -= LANES)
            vec_store(x, vec_load(x, left) / n.divisor, left);
    }
}

static void normalize(const Ops *ops, const char *name, real_t *x, size_t count, const real_t *squares)
{
    team_for(ops->team, chunk_count(count), 1, normalize_chunks, &(NormalizeArgs){x, count, norm_divisor(*squares)});
}

void install_update(Ops *ops)
{
    need_scratch(ops, 2 * (size_t)chunk_count(ops->extent.count) * sizeof(real_t));
    ops->square_sum = square_sum;
    ops->combine = combine;
    ops->adam = adam;
    ops->momentum = momentum;
    ops->descend = descend;
    ops->normalize = normalize;
}
