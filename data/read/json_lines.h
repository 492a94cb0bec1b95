/* Reads JSON Lines. Each line that is not blank is an object, and one of its fields is read like a text file. */
#pragma once

#include "data/read/text_format.h"

enum { JSON_LINE_MAX = 64 << 20 };

bool json_lines_add(Parsing *lines, const Input *input, Error *error);
bool json_lines_end(Parsing *lines, Error *error); /* ends the current line; call it at the end of the file */

/* Returns whether the first line that is not blank is an object with a string in that field. */
bool starts_as_json_lines(const char *text, size_t size, const char *field);
