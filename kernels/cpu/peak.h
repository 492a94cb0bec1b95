/* Measures the machine's peak rate of fused multiply-adds, which bounds the speed of any dense trainer. */
#pragma once

#include "base/os/team.h"
#include "kernels/choices.h"
#include "kernels/cpu/isa.h"

/* Returns the FLOP/s of a team of `threads` together over 5 ms, or 0 for ISA_PLAIN, which has no vector loop. */
double fma_peak(Team *team, int threads, Isa isa, Precision precision);

/* Runs `rounds` rounds of FMAs in registers, and returns the FLOP done. The build makes one for each instruction set
 * and precision, named fma_loop_ISA_fBITS. */
double fma_loop(int rounds);
