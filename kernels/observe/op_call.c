#include "kernels/observe/op_call.h"

#include "base/memory.h"
#include "base/token.h"

const char *op_kind_name(OpKind kind)
{
    static const char *const names[] = {"embed",
                                        "embed_gradient",
                                        "rms_norm",
                                        "rms_norm_backward",
                                        "gain_gradient",
                                        "linear",
                                        "linear_backward",
                                        "weight_gradient",
                                        "bias_gradient",
                                        "finish",
                                        "rotate",
                                        "scores",
                                        "softmax",
                                        "mix",
                                        "attention_backward",
                                        "swiglu",
                                        "swiglu_backward",
                                        "vsa_start",
                                        "vsa_step",
                                        "cross_entropy",
                                        "sum",
                                        "square_sum",
                                        "combine",
                                        "clip",
                                        "adam",
                                        "momentum",
                                        "descend",
                                        "normalize",
                                        "multiply",
                                        "quantize",
                                        "prepare",
                                        "round_to_format"};
    _Static_assert(LENGTH(names) == OP_KINDS, "each kind needs a name");
    return names[kind];
}

const char *value_type_name(ValueType type)
{
    static const char *const names[] = {"none", "f32", "f64", "trit", "token"};
    return names[type];
}

size_t value_type_size(ValueType type)
{
    static const size_t sizes[] = {0, sizeof(float), sizeof(double), sizeof(int8_t), sizeof(Token)};
    return sizes[type];
}
