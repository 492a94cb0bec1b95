/* Formats counts and durations for people. A result is a struct, so `duration_text(t).text` is valid until the end of
 * the statement. */
#pragma once

#include <stdint.h>

typedef struct {
    char text[32];
} Quantity;

Quantity count_text(int64_t count);     /* "2,130,138" */
Quantity duration_text(double seconds); /* "0.4s", "42s", "3m05s", "2h07m" */
