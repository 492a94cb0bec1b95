/* What the cases of all matmuls share. */
#pragma once

#include "kernels/audit/seeded.h"

/* A ternary matrix's latent weights stay NaN, since no matmul may read them. */
Weights new_weights(Trial *trial, int in, int out, bool ternary);
Exact given_factor(const Trial *trial, const Weights *weights);

/* Chooses each part of an epilogue for `out`. */
Epilogue choose_epilogue(Trial *trial, Tensor out);

/* Expects the epilogue of `value` at one place in `out`. */
void expect_epilogue(Trial *trial, Tensor out, int row, int col, Exact value, Epilogue epilogue);
