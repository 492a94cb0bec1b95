/* The functions that fill in an op table, which kernels/backends puts together.
 * kernels/plain, kernels/cpu/simd and kernels/cpu/int8 each define install_table, and are built several times. Each
 * build renames that symbol to one of those below, and hides all others. */
#pragma once

#include "kernels/ops.h"

void install_table(Ops *ops);

/* Every entry, with sums of that width. */
void install_plain_sums32(Ops *ops);
void install_plain_sums64(Ops *ops);

/* Overrides that give the plain table's bits. Only this architecture's are built. */
void install_avx2(Ops *ops);
void install_avx512(Ops *ops);
void install_neon(Ops *ops);

/* The plain rounding op, built for each of those. */
void install_rounding_avx2(Ops *ops);
void install_rounding_avx512(Ops *ops);
void install_rounding_neon(Ops *ops);

/* The int8 ops, in f32 alone: all of them in plain C, and then overrides that give the same bits. */
void install_int8_plain(Ops *ops);
void install_int8_avx2(Ops *ops);
void install_int8_avxvnni(Ops *ops);
void install_int8_avx512(Ops *ops);
void install_int8_avx512vnni(Ops *ops);
void install_int8_neon(Ops *ops);
void install_int8_neondot(Ops *ops);

/* Overrides the ops of each site whose sums are not as wide as real_t, in a table that runs on the CPU. */
void install_sum_widths(Ops *ops, const Numerics *numerics);

/* Overrides the matmuls, in a table that is otherwise whole. */
bool install_openblas(Ops *ops, Error *error);

/* Every entry, from the module that kernels/cuda builds. */
bool install_cuda(Ops *ops, const Numerics *numerics, Error *error);
