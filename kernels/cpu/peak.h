/* The machine's peak rate of fused multiply-adds, which bounds what any dense trainer can do. */
#pragma once

#include "kernels/choices.h"
#include "kernels/cpu/isa.h"

/* FLOP/s on all of OpenMP's threads at once, over a few milliseconds. 0 for ISA_PLAIN, which has no vectors. */
double fma_peak(Isa isa, Precision precision);

/* Multiplies and adds in registers, and returns the FLOP done. Built for each ISA and precision, as fma_loop_ISA_fBITS.
 */
double fma_loop(int rounds);
