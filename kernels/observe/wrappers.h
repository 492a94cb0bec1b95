/* A wrapper stands in front of each op of every back end. It checks shapes, and reports to an observer. */
#pragma once

#include "kernels/ops.h"

/* Moves the table's ops to ops->backend, and puts the wrappers in their place. Call it once, on a complete table. */
void ops_wrap(Ops *ops);
