/* Rows of text, built once and written for a terminal, for Markdown or for a page. Any cell may hold a user's text. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* The first row is the heading. The table owns its cells. */
typedef struct {
    size_t columns, count;
    char **cells;
} TextTable;

TextTable text_table_start(size_t columns, const char *const *headings);
PRINTF_LIKE(2) void text_table_add(TextTable *table, const char *format, ...); /* the next cell, row by row */
void text_table_free(TextTable *table);

void text_table_write_plain(const TextTable *table, FILE *out);
void text_table_write_markdown(const TextTable *table, FILE *out);
void text_table_write_html(const TextTable *table, FILE *out);

/* These write text on one line, with spaces in place of control characters. The second also escapes Markdown. */
void plain_write_text(FILE *out, const char *text);
void markdown_write_text(FILE *out, const char *text);
