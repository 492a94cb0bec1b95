/* Each op has a case: a function that makes its operands, in all their options, and states its formula. A formula
 * shares no arithmetic with the op that it checks. */
#pragma once

#include "kernels/audit/seeded.h"

typedef struct {
    const char *name;
    size_t entry; /* its offset in Ops */
    void (*run)(Trial *);
} OpCase;

extern const OpCase op_cases[OP_KINDS];

/* Declares embed_case, and so on. An op with no case fails to link. */
#define DECLARE_CASE(kind, entry, ...) void entry##_case(Trial *trial);
OP_LIST(DECLARE_CASE)
