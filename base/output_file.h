/* The one rule for a file that a user names for a result: it may replace only an empty file, or an earlier result of
 * the same kind. A slip of the hand then destroys nothing. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *flag, *kind;              /* for messages, such as "--out" and "token file" */
    bool (*recognizes)(const char *path); /* whether an existing file is of that kind */
    const char *inputs[2];                /* what the command reads, which is never replaced; NULL where unused */
} OutputRule;

/* Refuses `path` unless renaming a new file over it is harmless. It also removes the half-written files that killed
 * commands left for that path. */
bool claim_output(const char *path, OutputRule rule, Error *error);
