/* What an op's wrapper is made of. It requires its operands' shapes, runs the back end's op, and describes the call to
 * the observer, if there is one. The macros use the wrapper's `ops` and `name`. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "kernels/observe/describe.h"
#include "kernels/observe/observer.h"
#include "kernels/observe/shapes.h"

#define SUM_SITE(kind, entry, name, sums) sums,
static const SumSite sum_sites[] = {OP_LIST(SUM_SITE)};

/* A wrong shape is a bug in the caller, and would corrupt memory. So unlike `assert`, this stays in a Release build. */
static inline void require(bool holds, const char *op, const char *name, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "hslm: internal error: the op %s of %s requires %s\n", op, name, condition);
    abort();
}

#define REQUIRE(condition) require(condition, __func__, name, #condition)
#define RUN(entry, ...) BACKEND_OP(ops, entry)(ops, name, __VA_ARGS__)

/* After the kind come the suffix and other fields of an OpCall. They are evaluated only if there is an observer. */
#define TELL(kind, ...) TELL_WITH_SUMS(sum_sites[kind], kind, __VA_ARGS__)
#define TELL_WITH_SUMS(site, kind, ...) \
    (ops->observation ? observer_tell(ops, site, &(OpCall){kind, name, __VA_ARGS__}) : (void)0)

/* Puts the wrapper that has the entry's name in front of the back end's op. */
#define WRAP(kind, entry, ...)                \
    ops->backend.entry = (AnyOp *)ops->entry; \
    ops->entry = entry;

void wrap_int8_ops(Ops *ops);
