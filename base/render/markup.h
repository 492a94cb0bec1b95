/* Escapes a user's text for HTML and SVG. */
#pragma once

#include <stdio.h>

/* The output is safe between tags and in a quoted attribute. What XML forbids, such as control characters and invalid
 * UTF-8, becomes U+FFFD. */
void markup_write_text(FILE *out, const char *text);
