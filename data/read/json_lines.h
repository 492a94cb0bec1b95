/* Reads JSON Lines. Each line that is not blank is an object, and one of its fields is read like a text file. */
#pragma once

#include "tokenizer/stream/documents.h"

enum { JSON_LINE_MAX = 64 << 20 };

/* Set the first three fields and zero the rest. Free `line` at the end. */
typedef struct {
    const char *name, *field;
    Documents *documents;
    char *line; /* the current line so far */
    size_t size, room;
    uint64_t lines_done;
    uint64_t first_nul_line; /* the first line whose text has a \u0000, or 0 */
} JsonLines;

bool json_lines_add(JsonLines *lines, const char *text, size_t size, Error *error); /* pieces may end anywhere */
bool json_lines_end(JsonLines *lines, Error *error); /* ends the current line; call it at the end of the file */

/* Returns whether the first line that is not blank is an object with a string in that field. */
bool starts_as_json_lines(const char *text, size_t size, const char *field);
