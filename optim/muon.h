/* Muon's direction for a matrix: its momentum, made nearly orthogonal by five Newton-Schulz steps. */
#pragma once

#include "nn/parameters.h"

typedef struct {
    real_t *gram, *polynomial; /* side × side, for the shorter side */
    real_t *product;           /* like the matrix */
    real_t *square_sum;
} Muon;

bool muon_applies_to(const ParamTensor *param);
Muon muon_create(Arena *arena, const Layout *layout);

/* Updates the first moment, and overwrites the gradient with the direction. */
void muon_direction(const Ops *ops, const Muon *muon, const ParamTensor *param, const Update *update);
