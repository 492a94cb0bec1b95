#include "kernels/observe/op_call.h"

#include "base/token.h"

const char *op_kind_name(OpKind kind)
{
#define OP_NAME(kind, entry, name, sums) name,
    static const char *const names[] = {OP_LIST(OP_NAME)};
    return names[kind];
}

const char *value_type_name(ValueType type)
{
    static const char *const names[] = {"none", "f32", "f64", "trit", "int8", "int32", "token"};
    return names[type];
}

size_t value_type_size(ValueType type)
{
    static const size_t sizes[] = {
        0, sizeof(float), sizeof(double), sizeof(int8_t), sizeof(int8_t), sizeof(int32_t), sizeof(Token)};
    return sizes[type];
}
