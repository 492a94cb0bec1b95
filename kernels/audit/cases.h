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

/* Modulo the cycle, these seeds fill an int8 matmul's first operand with 127 and with -127. The cycle is prime, so that
 * they meet every option. */
enum { INT8_SEED_LARGEST = 1, INT8_SEED_SMALLEST = 2, INT8_SEED_CYCLE = 7 };

/* Declares embed_case, and so on. An op with no case fails to link. */
#define DECLARE_CASE(kind, entry, ...) void entry##_case(Trial *trial);
OP_LIST(DECLARE_CASE)
