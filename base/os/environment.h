#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Whether the variable is set to anything but nothing or 0. */
static inline bool environment_says(const char *name)
{
    const char *text = getenv(name);
    return text && text[0] && strcmp(text, "0") != 0;
}
