/* What an observer learns of each op. No real_t here: observers are built once. */
#pragma once

#include <stddef.h>

#include "kernels/numerics.h"

/* In the order of the op table. */
typedef enum {
    OP_EMBED,
    OP_EMBED_GRADIENT,
    OP_RMS_NORM,
    OP_RMS_NORM_BACKWARD,
    OP_GAIN_GRADIENT,
    OP_LINEAR,
    OP_LINEAR_BACKWARD,
    OP_WEIGHT_GRADIENT,
    OP_BIAS_GRADIENT,
    OP_APPLY_EPILOGUE,
    OP_ROTATE,
    OP_SCORES,
    OP_SOFTMAX,
    OP_MIX,
    OP_ATTENTION_BACKWARD,
    OP_SWIGLU,
    OP_SWIGLU_BACKWARD,
    OP_VSA_START,
    OP_VSA_STEP,
    OP_CROSS_ENTROPY,
    OP_SUM,
    OP_SQUARE_SUM,
    OP_COMBINE,
    OP_CLIP,
    OP_ADAM,
    OP_MOMENTUM,
    OP_DESCEND,
    OP_NORMALIZE,
    OP_MULTIPLY,
    OP_QUANTIZE,
    OP_PREPARE,
    OP_ROUND_TO_FORMAT,
    OP_KINDS
} OpKind;

const char *op_kind_name(OpKind kind); /* the table's entry, such as "linear_backward" */

typedef enum { VALUES_NONE, VALUES_F32, VALUES_F64, VALUES_TRIT, VALUES_TOKEN } ValueType;

const char *value_type_name(ValueType type);
size_t value_type_size(ValueType type);

/* An input or output. A row is `parts` runs of `width` values, and what lies between runs is padding. */
typedef struct {
    const char *role; /* such as "dx" */
    ValueType type;
    const void *data; /* in the back end's memory */
    size_t rows, parts, width;
    size_t stride, part_stride; /* in values */
    size_t queries, first;      /* if queries is not 0, row r's runs end after first + r % queries + 1 values */
} Operand;

enum { OP_INPUTS_MAX = 6, OP_OUTPUTS_MAX = 4, OP_NAME_SIZE = 80 };

typedef struct OpCall OpCall;
struct OpCall {
    OpKind kind;
    const char *layer, *suffix;
    char name[OP_NAME_SIZE]; /* layer.suffix, such as "blocks.1.up.forward" */
    ValueType accumulator;   /* NONE if the op sums nothing, or only integers */
    Format format;           /* of OP_ROUND_TO_FORMAT */
    bool tf32;               /* a product that may have rounded its inputs to TF32 */
    bool unfinished;         /* a sum over tokens that a later slice goes on with */

    /* Those left out have no data. The main output is first. An output may have overwritten an input. */
    Operand inputs[OP_INPUTS_MAX], outputs[OP_OUTPUTS_MAX];

    /* Copies from the back end's memory. */
    void (*download)(const OpCall *, void *host, const void *from, size_t bytes);
    const void *table; /* for `download` */
};

/* Embed it as a struct's first member. The call is valid until `after` returns. Every slice begins with OP_EMBED. */
typedef struct Observer Observer;
struct Observer {
    void (*after)(Observer *, const OpCall *);
};
