/* Quantities as people read them. Results are values, so `duration_text(t).text` lasts for the statement. */
#pragma once

#include <stdint.h>

typedef struct {
    char text[32];
} Quantity;

Quantity count_text(int64_t count);     /* "2,130,138" */
Quantity duration_text(double seconds); /* "0.4s", "42s", "3m05s", "2h07m" */
