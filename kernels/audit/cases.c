#include "kernels/audit/cases.h"

#define OP_CASE(kind, entry, name, sums) {name, offsetof(Ops, entry), entry##_case},
const OpCase op_cases[OP_KINDS] = {OP_LIST(OP_CASE)};
