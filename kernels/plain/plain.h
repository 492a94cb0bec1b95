/* The ops in plain C. They define every bit of every result, and are written to be read, not to be fast.
 *
 * Shapes are written [rows][cols]; `tokens` is the number of rows in the micro-batch. sums.h has the orders of
 * addition, and kernels/formulas.h the scalar steps that all back ends share. The folder is built for each precision
 * and for each width of sum_t. */
#pragma once

#include "kernels/plain/sums.h"
#include "kernels/plain/tasks.h"

/* Each fills in the entries that its file implements. */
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

/* Overwrites x with exp(x - max x), and sets *total to the lane sum of the results. Returns max x. */
real_t exponentiate(real_t *x, int count, real_t *total);
