/* A wrapper around a whole op table, which tells an observer of each op once it has run. */
#pragma once

#include "kernels/observe/op_call.h"
#include "kernels/ops.h"

struct Observation {
    Ops inner;
    Observer *observer; /* NULL while the table is not wrapped */
    bool tf32;          /* the table's matrix products in f32 may round their inputs to TF32; the owner sets it */
};

/* Wraps *ops in place, once its scratch is set; a NULL observer unwraps it again, and then nothing is left in the way.
 * `observation` starts zeroed, and must stay where it is while the table is wrapped. */
void ops_observe(Ops *ops, Observation *observation, Observer *observer);
