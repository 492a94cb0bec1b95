/* The plain ops: the definition of each op, written to be read. Each function fills in one file's entries. */
#pragma once

#include "kernels/plain/scratch.h"
#include "kernels/plain/sums.h"

void install_attention(Ops *ops);
void install_embedding(Ops *ops);
void install_loss(Ops *ops);
void install_memory(Ops *ops);
void install_norm(Ops *ops);
void install_matmuls(Ops *ops);
void install_quantizer(Ops *ops);
void install_rounding(Ops *ops);
void install_swiglu(Ops *ops);
void install_update(Ops *ops);
void install_vsa(Ops *ops);

/* Overwrites x with exp(x - max x). Returns that maximum, and the lane sum of the results. */
real_t exponentiate(real_t *x, int count, real_t *total);
