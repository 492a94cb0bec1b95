/* Switches in environment variables. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Returns whether the variable is set, and is neither empty nor "0". */
static inline bool environment_says(const char *name)
{
    const char *text = getenv(name);
    return text && text[0] && strcmp(text, "0") != 0;
}
