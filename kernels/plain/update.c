/* The optimizers' ops, on flat arrays such as one parameter tensor. `adam` or `momentum` overwrites the gradient with a
 * direction, and `descend` moves the weights along it. Below, g is the gradient times the step's clip_scale. */
#include "kernels/plain/plain.h"

static void square_sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    LongSum total = {0};
    for (size_t i = 0; i < count; i++)
        long_add(&total, (sum_t)x[i], (sum_t)x[i]);
    *out = long_total(total);
}

static void combine(const Ops *ops, const char *name, real_t a, const real_t *x, real_t b, const real_t *y,
                    size_t count, real_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = a * x[i] + b * y[i];
}

/* From each parameter tensor's square sum, sets the state's loss, grad_norm, clip_scale, diverged and bad_tensor. */
static void clip(const Ops *ops, const char *name, const Clipping *clipping, StepState *state)
{
    sum_t total = 0;
    for (int i = 0; i < clipping->tensors; i++)
        total += (sum_t)clipping->square_sums[i];
    clip_by_total(clipping, (real_t)total, state);
}

/* m = β₁ m + (1 - β₁) g, and v = β₂ v + (1 - β₂) g².
 * direction = m / (1 - β₁ᵗ) / (sqrt(v / (1 - β₂ᵗ)) + eps) + weight_decay · weights.
 * For LAMB it also leaves the square sums of the weights and of the direction. */
static void adam(const Ops *ops, const char *name, const Update *u)
{
    if (u->state->diverged)
        return;
    for (size_t i = 0; i < u->count; i++)
        adam_entry(u, i);
    if (u->square_sums) {
        square_sum(ops, name, u->weights, u->count, &u->square_sums[0]);
        square_sum(ops, name, u->gradient, u->count, &u->square_sums[1]);
    }
}

/* Nesterov momentum, for Muon: m = β₁ m + (1 - β₁) g, and direction = g + β₁ (m - g). */
static void momentum(const Ops *ops, const char *name, const Update *u)
{
    if (u->state->diverged)
        return;
    for (size_t i = 0; i < u->count; i++)
        momentum_entry(u, i);
}

/* weights -= rate · trust · direction. LAMB's trust is ‖weights‖ / ‖direction‖, clamped; otherwise it is 1. */
static void descend(const Ops *ops, const char *name, const Update *u)
{
    if (u->state->diverged)
        return;
    real_t size = step_size(u);
    for (size_t i = 0; i < u->count; i++)
        u->weights[i] -= size * u->gradient[i];
}

/* x /= max(sqrt(*squares), 1e-7). */
static void normalize(const Ops *ops, const char *name, real_t *x, size_t count, const real_t *squares)
{
    real_t divisor = norm_divisor(*squares);
    for (size_t i = 0; i < count; i++)
        x[i] /= divisor;
}

void install_update(Ops *ops)
{
    ops->square_sum = square_sum;
    ops->combine = combine;
    ops->clip = clip;
    ops->adam = adam;
    ops->momentum = momentum;
    ops->descend = descend;
    ops->normalize = normalize;
}
