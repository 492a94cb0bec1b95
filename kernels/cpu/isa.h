/* The CPU code paths. Built once. */
#pragma once

#include "base/error.h"

typedef enum { ISA_PLAIN, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa; /* slowest first */

const char *isa_name(Isa isa);
bool isa_supported(Isa isa);

/* The one that HSLM_ISA names, or else the fastest that this machine has. */
bool isa_choose(Isa *isa, Error *error);
