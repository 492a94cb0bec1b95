#include "nn/linear.h"

#include <stdio.h>

Linear linear_create(const Builder *builder, const char *matrix, const char *bias)
{
    Linear layer = {find_param(builder, matrix), find_param(builder, bias)};
    layer.weights = &builder->parameters->weights[layer.matrix - builder->parameters->layout->tensors];
    return layer;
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
    const char *name = layer->matrix->name;
    const real_t *bias = param_values(pass->values, layer->bias);
    x = rounded_input(&pass->rounder, name, in_flight(pass, x));
    y = in_flight(pass, y);
    epilogue = epilogue_in_flight(pass, epilogue);
    if (!rounds(&pass->rounder, ROUND_LINEAR_OUTPUT)) {
        epilogue.bias = bias;
        ops->linear(ops, name, layer->weights, x, y, epilogue);
        return;
    }

    /* The output is rounded after the bias, but before ReLU or the residual, so the epilogue cannot be fused. The
     * matmul gets a name of its own, so that in a trace the layer's name always stands for its finished output. */
    Name matmul;
    snprintf(matmul.text, sizeof matmul.text, "%s.product", name);
    ops->linear(ops, matmul.text, layer->weights, x, y, (Epilogue){.bias = bias});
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
    const char *name = layer->matrix->name;
    dy = in_flight(pass, dy);
    ops->linear_backward(ops, name, layer->weights, dy, in_flight(pass, dx), epilogue_in_flight(pass, epilogue));
    x = rounded_input(&pass->rounder, name, in_flight(pass, x));
    ops->weight_gradient(ops, name, layer->weights, x, dy, param_matrix(pass->gradient, layer->matrix),
                         pass->accumulation, layer->sparse);
    if (layer->bias)
        ops->bias_gradient(ops, layer->bias->name, dy, param_values(pass->gradient, layer->bias), pass->accumulation);
}
