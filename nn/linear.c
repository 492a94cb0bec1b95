#include "nn/linear.h"

#include <stdio.h>

static Name name_with(const Name *name, const char *suffix)
{
    Name longer;
    snprintf(longer.text, sizeof longer.text, "%.32s.%.14s", name->text, suffix);
    return longer;
}

static void set_name(Linear *layer, Name name)
{
    layer->name = name;
    layer->x_name = name_with(&name, "x");
    layer->dy_name = name_with(&name, "dy");
}

static Linear without_input(const Builder *builder, const char *name, const char *matrix, const char *bias)
{
    const Layout *layout = builder->parameters->layout;
    Linear layer = {.matrix = layout_find(layout, builder->block, matrix), .bias = find_param(builder, bias)};
    set_name(&layer, layer_name(builder, name));
    layer.weights = &builder->parameters->weights[layer.matrix - layout->tensors];
    layer.int8 = builder->parameters->int8;
    return layer;
}

static Linear with_input(const Builder *builder, Linear layer)
{
    int inputs = layer.weights->transposed ? layer.matrix->cols : layer.matrix->rows;
    if (layer.int8)
        layer.input = arena_int8_rows(builder->arena, builder->rows, inputs);
    return layer;
}

Linear linear_create(const Builder *builder, const char *matrix, const char *bias)
{
    return with_input(builder, without_input(builder, matrix, matrix, bias));
}

Linear linear_create_tied(const Builder *builder, const char *name, const char *table)
{
    return with_input(builder, without_input(builder, name, table, NULL));
}

Linear linear_create_after(const Builder *builder, const char *matrix, const Linear *first)
{
    Linear layer = without_input(builder, matrix, matrix, NULL);
    layer.input = first->input;
    layer.shares_input = true;
    return layer;
}

/* Returns the start of some room, as a tensor of that shape. */
static Int8Tensor int8_like(Int8Tensor room, Tensor t)
{
    return (Int8Tensor){room.data, t.rows, t.cols, int8_stride(t.cols)};
}

static Int8Rows rows_like(Int8Rows room, Tensor t)
{
    return (Int8Rows){int8_like(room.values, t), room.scales, room.sums};
}

static Int8Columns columns_like(Int8Columns room, Tensor t)
{
    Tensor scales = tensor_cols(tensor_rows(room.scales, 0, block_count(room.blocks, t.rows)), 0, t.cols);
    return (Int8Columns){int8_like(room.values, t), room.blocks, scales};
}

/* Traces call the matmul `name`. With a transposed matrix, the forward op and the backward one change places. */
static void matmul(const Pass *pass, const Linear *layer, const char *name, Tensor x, Tensor y, Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    const Weights *weights = layer->weights;
    if (!layer->int8) {
        x = rounded_input(&pass->rounder, layer->name.text, x);
        (weights->transposed ? ops->linear_backward : ops->linear)(ops, name, weights, x, y, epilogue);
        return;
    }
    Int8Rows input = rows_like(layer->input, x);
    if (!layer->shares_input)
        ops->round_rows(ops, layer->x_name.text, x, (Dither){0}, input);
    (weights->transposed ? ops->int8_linear_backward : ops->int8_linear)(ops, name, weights, input, y, epilogue);
}

static void real_backward(const Pass *pass, const Linear *layer, Tensor x, Tensor dy, Tensor dx, Tensor dw,
                          Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    const char *name = layer->name.text;
    bool transposed = layer->weights->transposed;
    (transposed ? ops->linear : ops->linear_backward)(ops, name, layer->weights, dy, dx, epilogue);
    x = rounded_input(&pass->rounder, name, x);
    ops->weight_gradient(ops, name, layer->weights, transposed ? dy : x, transposed ? x : dy, dw, pass->accumulation,
                         layer->sparse);
}

/* A scale can be taken out of a sum only if all its terms share it. dx sums along a token's row, so there dy has a
 * scale for each token. dW sums over tokens, so x's scales move onto dy, which then gets one for each column. */
static void int8_backward(const Pass *pass, const Linear *layer, Tensor dy, Tensor dx, Tensor dw, Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    const char *name = layer->name.text, *dy_name = layer->dy_name.text;
    const Weights *weights = layer->weights;
    Dither dither = layer->dithers ? gradient_dither(&pass->rounder, dy_name) : (Dither){0};
    Int8Rows x = rows_like(layer->input, dx), by_rows = rows_like(pass->d.rounded.by_rows, dy);
    Int8Columns by_columns = columns_like(pass->d.rounded.by_columns, dy);
    ops->round_rows(ops, dy_name, dy, dither, by_rows);
    ops->round_columns(ops, dy_name, dy, x.scales, dither, by_columns);
    (weights->transposed ? ops->int8_linear : ops->int8_linear_backward)(ops, name, weights, by_rows, dx, epilogue);
    ops->int8_weight_gradient(ops, name, weights, x.values, by_columns, dw, pass->accumulation);
}

/* Returns the part of W or dW that belongs to `count` outputs from `first` on. */
static Tensor matrix_piece(const Weights *weights, Tensor matrix, int first, int count)
{
    return weights->transposed ? tensor_rows(matrix, first, count) : tensor_cols(matrix, first, count);
}

/* Returns the weights of those outputs. Only the form that dx reads is cut. Its scales belong to the layer's inputs, so
 * all pieces share them. */
static Weights weights_piece(Weights weights, int first, int count)
{
    weights.latent = matrix_piece(&weights, weights.latent, first, count);
    if (weights.transposed) /* a tied table, which is always dense */
        weights.by_output.values = int8_rows(weights.by_output.values, first, count);
    else if (weights.trits)
        weights.trits += first;
    else
        weights.by_input.values = int8_cols(weights.by_input.values, first, count);
    return weights;
}

/* Over a large vocabulary, dx would be too deep a sum. So each piece of the outputs is taken as a layer of its own,
 * such as `head.piece2`, and adds to the dx of those before. */
static void int8_backward_in_pieces(const Pass *pass, const Linear *layer, Tensor dy, Tensor dx, Tensor dw,
                                    Epilogue epilogue)
{
    for (int first = 0, number = 1; first < dy.cols; first += INT8_DEPTH_MAX, number++) {
        int count = piece_width(dy.cols - first);
        char suffix[16];
        snprintf(suffix, sizeof suffix, "piece%d", number);
        Weights weights = weights_piece(*layer->weights, first, count);
        Linear piece = *layer;
        piece.weights = &weights;
        set_name(&piece, name_with(&layer->name, suffix));
        int8_backward(pass, &piece, tensor_cols(dy, first, count), dx, matrix_piece(&weights, dw, first, count),
                      epilogue);
        epilogue.add = dx;
    }
}

static Epilogue epilogue_in_flight(const Pass *pass, Epilogue epilogue)
{
    epilogue.gate = in_flight(pass, epilogue.gate);
    epilogue.add = in_flight(pass, epilogue.add);
    return epilogue;
}

/*     y = epilogue(s · x W + bias)         x [N][in], W [in][out], bias [out], y [N][out]
 *
 * For a ternary matrix, W is its trits and s is α · weights->scale. For a dense one, s is weights->scale. */
void linear(const Pass *pass, const Linear *layer, Tensor x, Tensor y, Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    const char *name = layer->name.text;
    const real_t *bias = param_values(pass->values, layer->bias);
    x = in_flight(pass, x);
    y = in_flight(pass, y);
    epilogue = epilogue_in_flight(pass, epilogue);
    if (!rounds(&pass->rounder, ROUND_LINEAR_OUTPUT)) {
        epilogue.bias = bias;
        matmul(pass, layer, name, x, y, epilogue);
        return;
    }

    /* The output is rounded after the bias, but before ReLU or the residual, so the epilogue cannot be fused. The
     * matmul gets a name of its own, so that in a trace the layer's name always stands for its finished output. */
    Name product = name_with(&layer->name, "product");
    matmul(pass, layer, product.text, x, y, (Epilogue){.bias = bias});
    round_in_place(&pass->rounder, ROUND_LINEAR_OUTPUT, name, y);
    ops->apply_epilogue(ops, name, y, y, epilogue);
}

/*     dx     = epilogue(s · dy Wᵀ)         dy [N][out], dx [N][in]
 *     dW    += s · xᵀ dy                   [in][out]
 *     dbias += the sum of dy's rows        [out]
 *
 * For a ternary matrix, dW is the gradient of its latent weights: the straight-through estimator. */
void linear_backward(const Pass *pass, const Linear *layer, Tensor x, Tensor dy, Tensor dx, Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    Tensor dw = param_matrix(pass->gradient, layer->matrix);
    dy = in_flight(pass, dy);
    dx = in_flight(pass, dx);
    epilogue = epilogue_in_flight(pass, epilogue);
    if (!layer->int8)
        real_backward(pass, layer, in_flight(pass, x), dy, dx, dw, epilogue);
    else if (dy.cols <= INT8_DEPTH_MAX)
        int8_backward(pass, layer, dy, dx, dw, epilogue);
    else
        int8_backward_in_pieces(pass, layer, dy, dx, dw, epilogue);
    if (layer->bias)
        ops->bias_gradient(ops, layer->bias->name, dy, param_values(pass->gradient, layer->bias), pass->accumulation);
}
