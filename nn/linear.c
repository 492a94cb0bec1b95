#include "nn/linear.h"

Linear linear_create(const Builder *builder, const char *matrix, const char *bias)
{
    Linear layer = {find_param(builder, matrix), find_param(builder, bias)};
    if (layer.matrix)
        layer.weights = &builder->parameters->weights[layer.matrix - builder->parameters->layout->tensors];
    return layer;
}

static Epilogue epilogue_in_flight(const Pass *pass, Epilogue epilogue)
{
    epilogue.gate = in_flight(pass, epilogue.gate);
    epilogue.add = in_flight(pass, epilogue.add);
    return epilogue;
}

/* The product and its bias are rounded before ReLU or the residual. The product goes by another name, so that in a
 * trace the layer's own always stands for its finished output. */
static void linear_in_two_steps(const Pass *pass, const Linear *layer, Tensor x, Tensor y, Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    Name matmul;
    snprintf(matmul.text, sizeof matmul.text, "%s.product", layer->matrix->name);
    ops->linear(ops, matmul.text, layer->weights, x, y, (Epilogue){.bias = epilogue.bias});
    round_in_place(ops, &pass->rounder, ROUND_LINEAR_OUTPUT, layer->matrix->name, y);
    epilogue.bias = NULL;
    ops->apply_epilogue(ops, layer->matrix->name, y, y, epilogue);
}

void linear(const Pass *pass, const Linear *layer, Tensor x, Tensor y, Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    x = rounded_input(ops, &pass->rounder, layer->matrix->name, in_flight(pass, x));
    epilogue = epilogue_in_flight(pass, epilogue);
    epilogue.bias = param_values(pass->values, layer->bias);
    if (rounds(&pass->rounder, ROUND_LINEAR_OUTPUT))
        linear_in_two_steps(pass, layer, x, in_flight(pass, y), epilogue);
    else
        ops->linear(ops, layer->matrix->name, layer->weights, x, in_flight(pass, y), epilogue);
}

void linear_backward(const Pass *pass, const Linear *layer, Tensor x, Tensor dy, Tensor dx, Epilogue epilogue)
{
    const Ops *ops = pass->ops;
    dy = in_flight(pass, dy);
    ops->linear_backward(ops, layer->matrix->name, layer->weights, dy, in_flight(pass, dx), epilogue_in_flight(pass, epilogue));
    x = rounded_input(ops, &pass->rounder, layer->matrix->name, in_flight(pass, x));
    ops->weight_gradient(ops, layer->matrix->name, layer->weights, x, dy, param_matrix(pass->gradient, layer->matrix),
                         pass->accumulation, layer->sparse);
    if (layer->bias)
        ops->bias_gradient(ops, layer->bias->name, dy, param_values(pass->gradient, layer->bias), pass->accumulation);
}
