/* The VSA (vector symbolic architecture) stream: a vector of trits for each position, which depends on the tokens
 * alone. After each block it adds an offset to the residual stream. It has no parameters and no backward pass, since
 * adding a constant leaves the gradient as it is. docs/model.md has its exact formulas. */
#pragma once

#include "nn/layer.h"

typedef struct {
    Name name;
    int8_t *vectors; /* [N][VSA_TRITS]: this stage's output */
    int8_t *table;   /* [V][VSA_TRITS]: each token's fixed vector. Only the first stage has it */
} VsaStage;

/* Outside the blocks this makes the first stage, for vsa_start. In a block it makes a stage for vsa_step. */
VsaStage vsa_create(const Builder *builder);
void vsa_start(const Pass *pass, const VsaStage *stage);
void vsa_step(const Pass *pass, const VsaStage *stage, const VsaStage *before, Tensor x);
