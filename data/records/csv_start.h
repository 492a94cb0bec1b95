/* What a file's name and first line say about a table, before any row is read. */
#pragma once

#include "data/records/records.h"

bool is_named_as_tsv(const char *path); /* it decides a lone column's delimiter */

/* Returns whether the first line is several names, with `field` among them, and the rest has their delimiter too. The
 * delimiter is one of `delimiters`. */
bool starts_as_table(const char *text, size_t size, const char *delimiters, const char *field);
