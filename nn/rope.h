/* Rotary positions (RoPE): the tables with which attention rotates its queries and keys. */
#pragma once

#include "nn/layer.h"

/* Makes the tables of cosines and sines, [T][D] each. All blocks share them. */
Rotation rotation_create(const Builder *builder);
