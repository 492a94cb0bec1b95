/* The instruction sets that the CPU ops are built for, and the choice among them at run time. */
#pragma once

#include "base/error.h"

typedef enum { ISA_PLAIN, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa; /* slowest first */

/* Returns the name that HSLM_ISA takes. */
const char *isa_name(Isa isa);
bool isa_supported(Isa isa);

/* Chooses the one that HSLM_ISA names, or else the fastest that this machine supports. Refuses a name that is unknown
 * or not supported here. */
bool isa_choose(Isa *isa, Error *error);
