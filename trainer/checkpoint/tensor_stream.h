/* An engine's tensors, streamed through a small buffer so that there is never a second copy of them. Values are
 * little-endian, in segment order. */
#pragma once

#include <stdio.h>

#include "base/sha256.h"
#include "trainer/engine/engine.h"

/* Shows `take` the first `groups` groups in turn, piece by piece, as values of `precision`. */
typedef void TakeBytes(void *context, const void *bytes, size_t size);
void tensors_stream(Engine *engine, int groups, Precision precision, TakeBytes *take, void *context);

/* The reverse, from a stream of values of `precision`; then requantizes. False if the stream ends or fails. */
bool tensors_fill(Engine *engine, int groups, Precision precision, FILE *stream);

void tensors_read_param(Engine *engine, const ParamTensor *param, double *values); /* its parameters */

Digest tensors_digest(Engine *engine); /* of the parameters */
Digest tensors_digest_with_moments(Engine *engine);

typedef struct {
    char text[48];
} TensorName;

TensorName tensor_name(TensorGroup group, const ParamTensor *param); /* such as "optimizer.m.blocks.0.q" */

/* False, with the first tensor's name, if the first `groups` groups hold a NaN or an infinity. */
bool tensors_are_finite(Engine *engine, int groups, TensorName *culprit);
