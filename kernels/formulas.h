/* The scalar parts of ops, and the constants of their sums, which every back end shares. */
#pragma once

#include "kernels/operands.h"

/* A lane sum sends term i to chain i % SUM_LANES, then folds the upper half of the chains onto the lower until one is
 * left. A long sum is the lane sum of the lane sums of each SUM_CHUNK terms. */
enum { SUM_LANES = 16, SUM_CHUNK = 4096 };

/* The α by which a matmul multiplies its sums. */
HOST_DEVICE static inline real_t weights_factor(const Weights *weights)
{
    return weights->trits ? weights->summary->alpha * weights->scale : weights->scale;
}

/* A matrix as an int8 matmul multiplies by it. */
typedef struct {
    Int8Tensor values; /* [in, out] */
    bool transposed;
    const real_t *scales; /* one for each column of the result; NULL for trits */
} Int8Weights;

static inline Int8Weights int8_weights(const Weights *weights, bool backward)
{
    Tensor shape = weights->latent;
    Int8Weights ternary = {{weights->trits, shape.rows, shape.cols, shape.stride}, backward, NULL},
                by_input = {weights->by_input.values, true, weights->by_input.scales},
                by_output = {weights->by_output.values, false, weights->by_output.scales.data};
    return weights->trits ? ternary : backward ? by_input : by_output;
}

/* An int8 weight gradient is leftᵀ right. */
typedef struct {
    Int8Tensor left, right;
    bool scales_by_row; /* dy is on the left, so its scales go with dw's rows and not with its columns */
} GradientOperands;

static inline GradientOperands gradient_operands(const Weights *weights, Int8Tensor x, Int8Columns dy)
{
    GradientOperands usual = {x, dy.values, false}, swapped = {dy.values, x, true};
    return weights->transposed ? swapped : usual;
}

HOST_DEVICE static inline uint64_t dither_key(Dither dither, int row)
{
    return chance_key(dither.key, dither.state->step, dither.first_row + row);
}

/* Rounds to the nearest whole number, and at a tie to the even one. Only noise can carry a value past INT8_TOP. */
HOST_DEVICE static inline int8_t int8_round(float x, Int8Scale scale, Dither dither, int row, int col)
{
    if (scale.inverse == 0)
        return 0;
    float scaled = x * scale.inverse;
    if (dither.state)
        scaled += int8_noise(dither_key(dither, row), col);
    return (int8_t)rintf(fminf(fmaxf(scaled, -INT8_TOP), INT8_TOP));
}

static inline bool has_epilogue(Epilogue epilogue)
{
    return epilogue.bias || epilogue.relu || epilogue.gate.data || epilogue.add.data;
}

/* Returns the epilogue of a part of the result. */
static inline Epilogue epilogue_part(Epilogue whole, int top, int left, int rows, int cols)
{
    Epilogue part = {whole.bias ? whole.bias + left : NULL, whole.relu, tensor_part(whole.gate, top, left, rows, cols),
                     tensor_part(whole.add, top, left, rows, cols)};
    return part;
}

HOST_DEVICE static inline real_t epilogue_apply(real_t value, const Epilogue *epilogue, int row, int col)
{
    if (epilogue->bias)
        value += epilogue->bias[col];
    if (epilogue->relu)
        value = value <= 0 ? 0 : value;
    if (epilogue->gate.data)
        value = tensor_row(epilogue->gate, row)[col] <= 0 ? 0 : value;
    if (epilogue->add.data)
        value += tensor_row(epilogue->add, row)[col];
    return value;
}

HOST_DEVICE static inline real_t inverse_rms(real_t square_sum, int count, real_t epsilon)
{
    return 1 / real_sqrt(square_sum / (real_t)count + epsilon);
}

/* Rotates one pair of a head's columns, in place. */
HOST_DEVICE static inline void rotate_pair(const Rotation *rotation, int position, int pair, bool backward,
                                           real_t *head)
{
    const real_t *cosines = tensor_row(rotation->cos, position), *sines = tensor_row(rotation->sin, position);
    int i = rotation->interleaved ? 2 * pair : pair, j = i + (rotation->interleaved ? 1 : rotation->cos.cols / 2);
    real_t a = head[i], b = head[j], sine = backward ? -sines[j] : sines[j];
    head[i] = a * cosines[i] - b * sine;
    head[j] = b * cosines[j] + a * sine;
}

/* Overwrites a gate and an up with their gradients. s is the gate's sigmoid. */
HOST_DEVICE static inline void swiglu_gradients(real_t *gate, real_t *up, real_t s, real_t dy)
{
    real_t g = *gate;
    *gate = dy * *up * (s * (1 + g * (1 - s)));
    *up = dy * (g * s);
}

/* The end of `clip`. `total` is the sum of the parameter tensors' square sums. */
HOST_DEVICE static inline void clip_by_total(const Clipping *clipping, real_t total, StepState *state)
{
    int bad_tensor = -1;
    for (int i = clipping->tensors - 1; i >= 0; i--)
        if (!isfinite(clipping->square_sums[i]))
            bad_tensor = i;
    state->bad_tensor = bad_tensor;
    state->loss = *clipping->loss_sum / clipping->scored * state->boost;
    state->grad_norm = real_sqrt(total) * state->boost;
    bool clips = clipping->limit > 0 && state->grad_norm > clipping->limit;
    state->clip_scale = (clips ? clipping->limit / state->grad_norm : 1) * state->boost;
    state->diverged = !isfinite(state->loss) || !isfinite(state->grad_norm);
}

/* Flushes a subnormal to 0. A dead unit's moment would otherwise stay subnormal for ever, and slow some CPUs. */
HOST_DEVICE static inline real_t without_subnormal(real_t x)
{
    return real_abs(x) < REAL_LIMIT(MIN) ? 0 : x;
}

/* Adam on value i. Overwrites its gradient with the direction, and returns that. */
HOST_DEVICE static inline real_t adam_entry(const Update *u, size_t i)
{
    real_t g = u->gradient[i] * u->state->clip_scale;
    real_t m = without_subnormal(u->beta1 * u->m[i] + u->beta1_rest * g);
    real_t v = without_subnormal(u->beta2 * u->v[i] + u->beta2_rest * (g * g));
    real_t direction = m / u->state->correction1 / (real_sqrt(v / u->state->correction2) + u->eps);
    direction += u->weight_decay * u->weights[i];
    u->m[i] = m;
    u->v[i] = v;
    u->gradient[i] = direction;
    return direction;
}

HOST_DEVICE static inline void momentum_entry(const Update *u, size_t i)
{
    real_t g = u->gradient[i] * u->state->clip_scale;
    real_t m = without_subnormal(u->beta1 * u->m[i] + u->beta1_rest * g);
    u->m[i] = m;
    u->gradient[i] = g + u->beta1 * (m - g);
}

/* Returns the rate, times LAMB's trust ratio if there are square sums. */
HOST_DEVICE static inline real_t step_size(const Update *update)
{
    if (!update->square_sums)
        return update->state->rate;
    real_t weights = real_sqrt(update->square_sums[0]), direction = real_sqrt(update->square_sums[1]);
    real_t trust = 1;
    if (weights > 0 && direction > 0)
        trust = weights / direction > update->trust_clamp ? update->trust_clamp : weights / direction;
    return update->state->rate * trust;
}

HOST_DEVICE static inline real_t norm_divisor(real_t square_sum)
{
    real_t norm = real_sqrt(square_sum);
    return norm > (real_t)1e-7 ? norm : (real_t)1e-7;
}

/* Both quantizers keep a weight where |w| / divisor > threshold. */
typedef struct {
    real_t divisor, threshold;
} KeepRule;

HOST_DEVICE static inline KeepRule keep_rule(Quantizer quantizer, real_t mean_size)
{
    KeepRule twn = {1, (real_t)0.7 * mean_size}, absmean = {mean_size > (real_t)1e-6 ? mean_size : 1, (real_t)0.5};
    return quantizer == QUANTIZER_TWN ? twn : absmean;
}

HOST_DEVICE static inline int8_t trit_of(real_t weight, KeepRule rule)
{
    return (int8_t)(!(real_abs(weight) / rule.divisor > rule.threshold) ? 0 : weight < 0 ? -1 : 1);
}

HOST_DEVICE static inline real_t quantizer_alpha(Quantizer quantizer, KeepRule rule, real_t kept_size, int64_t kept)
{
    if (quantizer == QUANTIZER_ABSMEAN)
        return rule.divisor;
    return kept ? kept_size / (real_t)kept : 1;
}

/* The VSA stream is in double in both precisions. A norm is the square root of a vector's dot with itself. */
HOST_DEVICE static inline double vsa_similarity(int dot, double norm_a, double norm_b)
{
    return dot ? dot / (norm_a * norm_b) : 0;
}

/* The votes that a vector has in a bundle. */
HOST_DEVICE static inline int vsa_weight(double similarity)
{
    return max_int(similarity > 0, (int)(10 * similarity));
}

/* Whether the vector at `other` fires the gate of `position`. Only position 0 can fire its own. */
HOST_DEVICE static inline bool vsa_fires(double similarity, int position, int other)
{
    return (other < position || position == 0) & (similarity >= VSA_GATE);
}

HOST_DEVICE static inline real_t vsa_offset(int trit_sum, int trits)
{
    return (real_t)(0.1 * ((double)trit_sum / trits));
}
