/* Muon: the direction of a matrix inside a block is its momentum, made nearly orthogonal by five Newton-Schulz steps.
 * Such a matrix has no second moment. All other tensors take AdamW's direction. */
#include "optim/optimizer.h"

static bool applies_to(const ParamTensor *param)
{
    return param->kind == PARAM_MATRIX && param->block >= 0;
}

void muon_reserve(Optimizer *muon, Arena *arena)
{
    const Layout *layout = muon->parameters->layout;
    size_t side = 0, size = 0;
    for (const ParamTensor *param = layout->tensors; param < layout->tensors + layout->count; param++) {
        if (applies_to(param)) {
            side = (size_t)max_int((int)side, min_int(param->rows, param->cols));
            size = param->size > size ? param->size : size;
        }
    }
    muon->gram = arena_reals(arena, side * side);
    muon->polynomial = arena_reals(arena, side * side);
    muon->correction = arena_reals(arena, size);
    muon->square_norm = arena_reals(arena, 1);
}

/*     A = X Xᵀ                                         X [S][L] with S ≤ L;  A [S][S]
 *     X = 3.4445 X + (-4.775 A + 2.0315 A A) X
 *
 * For a tall X, [L][S], both lines are transposed, so that A is still the smaller square. */
static void newton_schulz_step(const Optimizer *muon, const char *name, Tensor x)
{
    const Ops *ops = muon->ops;
    bool tall = x.rows > x.cols;
    int side = min_int(x.rows, x.cols);
    Tensor gram = tensor_packed(muon->gram, side, side), polynomial = tensor_packed(muon->polynomial, side, side);
    Tensor correction = tensor_packed(muon->correction, x.rows, x.cols);

    ops->multiply(ops, name, x, x, tall ? TRANSPOSE_LEFT : TRANSPOSE_RIGHT, gram);
    ops->multiply(ops, name, gram, gram, TRANSPOSE_NEITHER, polynomial);
    ops->combine(ops, name, (real_t)-4.775, gram.data, (real_t)2.0315, polynomial.data, (size_t)side * side,
                 polynomial.data);
    ops->multiply(ops, name, tall ? x : polynomial, tall ? polynomial : x, TRANSPOSE_NEITHER, correction);
    ops->combine(ops, name, (real_t)3.4445, x.data, 1, correction.data, (size_t)x.rows * x.cols, x.data);
}

/*     m = β₁ m + (1 - β₁) g                            all [in][out]
 *     X = g + β₁ (m - g)                               Nesterov momentum
 *     X = X / max(‖X‖, 1e-7), then five Newton-Schulz steps
 *     r = 0.2 · sqrt(max(in, out)) · X + weight_decay · w
 *
 * The factor gives r about the size of AdamW's direction, so that one rate serves both. */
void muon_direction(const Optimizer *muon, const ParamTensor *param, const Update *update)
{
    if (!applies_to(param)) {
        adam_direction(muon, param, update);
        return;
    }
    const Ops *ops = muon->ops;
    const char *name = param->name;
    Tensor x = tensor_packed(update->gradient, param->rows, param->cols);
    ops->momentum(ops, name, update);
    ops->square_sum(ops, name, x.data, param->size, muon->square_norm);
    ops->normalize(ops, name, x.data, param->size, muon->square_norm);
    for (int step = 0; step < 5; step++)
        newton_schulz_step(muon, name, x);
    real_t scale = (real_t)(0.2 * sqrt(max_int(x.rows, x.cols)));
    ops->combine(ops, name, scale, x.data, update->weight_decay, update->weights, param->size, x.data);
}
