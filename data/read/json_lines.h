/* JSON Lines: each line that is not blank is an object, and one of its fields is read as if it were a text file. */
#pragma once

#include "tokenizer/stream/documents.h"

enum { JSON_LINE_MAX = 64 << 20 };

/* Start with the first three set and the rest zeroed, and free `line` at the end. */
typedef struct {
    const char *name, *field;
    Documents *documents;
    char *line;
    size_t size, room;
    uint64_t lines_done;
    uint64_t first_nul_line; /* where \u0000 first stood, or 0 */
} JsonLines;

bool json_lines_add(JsonLines *lines, const char *text, size_t size, Error *error); /* pieces may end anywhere */
bool json_lines_end(JsonLines *lines, Error *error);

/* Whether the first line that is not blank is an object with a string in that field. */
bool starts_as_json_lines(const char *text, size_t size, const char *field);
