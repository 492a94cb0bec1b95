/* The instruction sets that the CPU ops are built for, and the choice among them at run time. */
#pragma once

#include "base/error.h"

/* Slowest first. DOT and VNNI add a dot product of bytes to the one before, which only int8 uses. */
typedef enum { ISA_PLAIN, ISA_NEON, ISA_NEON_DOT, ISA_AVX2, ISA_AVX_VNNI, ISA_AVX512, ISA_AVX512_VNNI, ISA_COUNT } Isa;

/* Returns the name that HSLM_ISA takes. */
const char *isa_name(Isa isa);
bool isa_supported(Isa isa);

/* Chooses the one that HSLM_ISA names, or else the fastest that this machine supports. Refuses a name that is unknown
 * or not supported here. */
bool isa_choose(Isa *isa, Error *error);
