/* The wrappers of the int8 ops. */
#include "kernels/formulas.h"
#include "kernels/observe/wrapping.h"

/* Gives only the shape, for the conditions in shapes.h. */
static Tensor shape_of(Int8Tensor t)
{
    return (Tensor){(real_t *)t.data, t.rows, t.cols};
}

static bool is_padded(Int8Tensor t)
{
    return t.data && t.stride >= t.cols && t.stride % INT8_LINE == 0;
}

static bool is_by_rows(Int8Rows t)
{
    return is_padded(t.values) && t.scales && t.sums;
}

static bool is_by_columns(Int8Columns t)
{
    return is_padded(t.values) && has_cols(t.scales, t.values.cols) &&
           t.scales.rows == block_count(t.blocks, t.values.rows);
}

static bool can_multiply(const Ops *ops, const Weights *weights, bool backward, Int8Rows x)
{
    return is_by_rows(x) && x.values.cols <= INT8_DEPTH_MAX && ops->int8_room &&
           alike(shape_of(int8_weights(weights, backward).values), weights->latent);
}

static Operand weights_operand(const Weights *weights, bool backward)
{
    return weights->trits ? as_multiplied(weights) : int8_matrix("weights", int8_weights(weights, backward).values);
}

static void round_rows(const Ops *ops, const char *name, Tensor x, Dither dither, Int8Rows out)
{
    REQUIRE(is_by_rows(out) && alike(x, shape_of(out.values)));
    RUN(round_rows, x, dither, out);
    TELL(OP_ROUND_ROWS, "round_rows", .stochastic = dither.state != NULL, .inputs = {matrix("x", x)},
         .outputs = {int8_matrix("values", out.values), column("scales", out.scales, x.rows)});
}

static void round_columns(const Ops *ops, const char *name, Tensor x, const real_t *factors, Dither dither,
                          Int8Columns out)
{
    REQUIRE(is_by_columns(out) && alike(x, shape_of(out.values)));
    RUN(round_columns, x, factors, dither, out);
    TELL(OP_ROUND_COLUMNS, "round_columns", .stochastic = dither.state != NULL,
         .inputs = {matrix("x", x), column("factors", factors, x.rows)},
         .outputs = {int8_matrix("values", out.values), matrix("scales", out.scales)});
}

static void int8_linear(const Ops *ops, const char *name, const Weights *weights, Int8Rows x, Tensor y,
                        Epilogue epilogue)
{
    REQUIRE(is_matmul(ops, shape_of(x.values), weights->latent, y) && epilogue_suits(epilogue, y));
    REQUIRE(can_multiply(ops, weights, false, x));
    RUN(int8_linear, weights, x, y, epilogue);
    TELL(OP_INT8_LINEAR, direction(weights, false),
         .inputs = {int8_matrix("x", x.values), weights_operand(weights, false), flat("bias", epilogue.bias, y.cols),
                    matrix("add", epilogue.add)},
         .outputs = {matrix("y", y)});
}

static void int8_linear_backward(const Ops *ops, const char *name, const Weights *weights, Int8Rows dy, Tensor dx,
                                 Epilogue epilogue)
{
    REQUIRE(is_matmul(ops, dx, weights->latent, shape_of(dy.values)) && epilogue_suits(epilogue, dx));
    REQUIRE(can_multiply(ops, weights, true, dy));
    RUN(int8_linear_backward, weights, dy, dx, epilogue);
    TELL(OP_INT8_LINEAR_BACKWARD, direction(weights, true),
         .inputs = {int8_matrix("dy", dy.values), weights_operand(weights, true), matrix("gate", epilogue.gate),
                    matrix("add", epilogue.add)},
         .outputs = {matrix("dx", dx)});
}

static void int8_weight_gradient(const Ops *ops, const char *name, const Weights *weights, Int8Tensor x, Int8Columns dy,
                                 Tensor dw, Accumulation accumulation)
{
    GradientOperands operands = gradient_operands(weights, x, dy);
    REQUIRE(is_matmul(ops, shape_of(operands.left), dw, shape_of(operands.right)) && alike(dw, weights->latent));
    REQUIRE(is_padded(x) && is_by_columns(dy) && dy.blocks.size <= INT8_BLOCK_TOKENS);
    RUN(int8_weight_gradient, weights, x, dy, dw, accumulation);
    TELL(OP_INT8_WEIGHT_GRADIENT, "gradient", .unfinished = !accumulation.last,
         .inputs = {int8_matrix("x", x), int8_matrix("dy", dy.values)}, .outputs = {matrix("dw", dw)});
}

void wrap_int8_ops(Ops *ops)
{
    INT8_OP_LIST(WRAP)
}
