#include "trainer/checkpoint/tensor_stream.h"

#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are written as they lie in memory");

enum { PIECE_VALUES = 8192 };

typedef struct {
    Precision precision;
    size_t count;
    union {
        float f32[PIECE_VALUES];
        double f64[PIECE_VALUES];
    } values;
} Piece;

static void piece_start(Piece *piece, Precision precision, size_t values_left)
{
    piece->precision = precision;
    piece->count = values_left < PIECE_VALUES ? values_left : PIECE_VALUES;
}

/* In place, so widening runs backwards. */
static void piece_convert(Piece *piece, Precision precision)
{
    if (piece->precision == PRECISION_F32 && precision == PRECISION_F64)
        for (size_t i = piece->count; i-- > 0;)
            piece->values.f64[i] = piece->values.f32[i];
    if (piece->precision == PRECISION_F64 && precision == PRECISION_F32)
        for (size_t i = 0; i < piece->count; i++)
            piece->values.f32[i] = (float)piece->values.f64[i];
    piece->precision = precision;
}

static void piece_read(Piece *piece, Engine *engine, TensorGroup group, size_t offset, size_t end, Precision precision)
{
    piece_start(piece, engine->precision, end - offset);
    engine->read(engine, group, offset, piece->count, &piece->values);
    piece_convert(piece, precision);
}

void tensors_stream(Engine *engine, int groups, Precision precision, TakeBytes *take, void *context)
{
    Piece piece;
    for (int group = 0; group < groups; group++)
        for (size_t offset = 0; offset < engine->layout.parameters; offset += piece.count) {
            piece_read(&piece, engine, group, offset, engine->layout.parameters, precision);
            take(context, &piece.values, piece.count * precision_bytes(precision));
        }
}

bool tensors_fill(Engine *engine, int groups, Precision precision, FILE *stream)
{
    Piece piece;
    for (int group = 0; group < groups; group++)
        for (size_t offset = 0; offset < engine->layout.parameters; offset += piece.count) {
            piece_start(&piece, precision, engine->layout.parameters - offset);
            if (fread(&piece.values, precision_bytes(precision), piece.count, stream) != piece.count)
                return false;
            piece_convert(&piece, engine->precision);
            engine->write(engine, group, offset, piece.count, &piece.values);
        }
    engine->requantize(engine);
    return true;
}

void tensors_read_param(Engine *engine, const ParamTensor *param, double *values)
{
    Piece piece;
    size_t end = param->offset + param->size;
    for (size_t offset = param->offset; offset < end; offset += piece.count, values += piece.count) {
        piece_read(&piece, engine, TENSORS_PARAMETERS, offset, end, PRECISION_F64);
        memcpy(values, piece.values.f64, piece.count * sizeof *values);
    }
}

static void hash_bytes(void *hasher, const void *bytes, size_t size)
{
    hasher_add(hasher, bytes, size);
}

static Digest digest_of_groups(Engine *engine, int groups)
{
    Hasher hasher = hasher_start();
    tensors_stream(engine, groups, engine->precision, hash_bytes, &hasher);
    return hasher_finish(&hasher);
}

Digest tensors_digest(Engine *engine)
{
    return digest_of_groups(engine, 1);
}

Digest tensors_digest_with_moments(Engine *engine)
{
    return digest_of_groups(engine, TENSOR_GROUPS);
}

TensorName tensor_name(TensorGroup group, const ParamTensor *param)
{
    static const char *const prefixes[TENSOR_GROUPS] = {"", "optimizer.m.", "optimizer.v."};
    TensorName name;
    snprintf(name.text, sizeof name.text, "%s%s", prefixes[group], param->name);
    return name;
}

static bool param_is_finite(Engine *engine, TensorGroup group, const ParamTensor *param)
{
    Piece piece;
    size_t end = param->offset + param->size;
    for (size_t offset = param->offset; offset < end; offset += piece.count) {
        piece_read(&piece, engine, group, offset, end, PRECISION_F64);
        for (size_t i = 0; i < piece.count; i++)
            if (!isfinite(piece.values.f64[i]))
                return false;
    }
    return true;
}

bool tensors_are_finite(Engine *engine, int groups, TensorName *culprit)
{
    for (int group = 0; group < groups; group++)
        for (int i = 0; i < engine->layout.count; i++)
            if (!param_is_finite(engine, group, &engine->layout.tensors[i])) {
                *culprit = tensor_name(group, &engine->layout.tensors[i]);
                return false;
            }
    return true;
}
