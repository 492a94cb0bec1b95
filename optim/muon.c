#include "optim/muon.h"

bool muon_applies_to(const ParamTensor *param)
{
    return param->kind == PARAM_MATRIX && param->block >= 0;
}

Muon muon_create(Arena *arena, const Layout *layout)
{
    size_t side = 0, size = 0;
    for (const ParamTensor *param = layout->tensors; param < layout->tensors + layout->count; param++) {
        if (muon_applies_to(param)) {
            side = (size_t)max_int((int)side, min_int(param->rows, param->cols));
            size = param->size > size ? param->size : size;
        }
    }
    return (Muon){arena_reals(arena, side * side), arena_reals(arena, side * side), arena_reals(arena, size),
                  arena_reals(arena, 1)};
}

/* A = X Xᵀ;  X = 3.4445 X + (-4.775 A + 2.0315 A A) X.  A tall X takes the transpose of each line. */
static void newton_schulz_step(const Ops *ops, const Muon *muon, const char *name, Tensor x)
{
    bool tall = x.rows > x.cols;
    int side = min_int(x.rows, x.cols);
    Tensor gram = tensor_packed(muon->gram, side, side), polynomial = tensor_packed(muon->polynomial, side, side);
    Tensor product = tensor_packed(muon->product, x.rows, x.cols);

    ops->multiply(ops, name, x, x, tall ? TRANSPOSE_LEFT : TRANSPOSE_RIGHT, gram);
    ops->multiply(ops, name, gram, gram, TRANSPOSE_NEITHER, polynomial);
    ops->combine(ops, name, (real_t)-4.775, gram.data, (real_t)2.0315, polynomial.data, (size_t)side * side,
                 polynomial.data);
    ops->multiply(ops, name, tall ? x : polynomial, tall ? polynomial : x, TRANSPOSE_NEITHER, product);
    ops->combine(ops, name, (real_t)3.4445, x.data, 1, product.data, (size_t)x.rows * x.cols, x.data);
}

void muon_direction(const Ops *ops, const Muon *muon, const ParamTensor *param, const Update *update)
{
    const char *name = param->name;
    Tensor x = tensor_packed(update->gradient, param->rows, param->cols);
    ops->momentum(ops, name, update);
    ops->square_sum(ops, name, x.data, param->size, muon->square_sum);
    ops->normalize(ops, name, x.data, param->size, muon->square_sum);
    for (int step = 0; step < 5; step++)
        newton_schulz_step(ops, muon, name, x);
    real_t scale = (real_t)(0.2 * sqrt(max_int(x.rows, x.cols)));
    ops->combine(ops, name, scale, x.data, update->weight_decay, update->weights, param->size, x.data);
}
