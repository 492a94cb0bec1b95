/* "Did you mean": offer every known name, then ask for the one nearest to what was typed. */
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct {
    const char *typed, *nearest; /* nearest is NULL while nothing is near enough */
    size_t distance;
} Suggestion;

Suggestion suggestion_start(const char *typed);
void suggestion_offer(Suggestion *suggestion, const char *name); /* `name` must outlive the suggestion */

/* Appends `; did you mean "NAME"?`, or else `; OTHERWISE`. */
void suggestion_append(const Suggestion *suggestion, const char *otherwise, Error *error);
