/* Users' text inside HTML and SVG. */
#pragma once

#include <stdio.h>

/* Safe between tags and in a quoted attribute. What XML forbids (control bytes, invalid UTF-8) becomes U+FFFD. */
void markup_write_text(FILE *out, const char *text);
