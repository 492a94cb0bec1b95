/* Reads a table's rows with libcsv. It keeps the bytes that it has read, so that a caller can look ahead, and read the
 * same rows again in another dialect. */
#pragma once

#include <csv.h>

#include "data/unpack/input.h"

enum { CSV_CELLS_MAX = 1 << 16 }; /* in a row */

#define CSV_NO_DELIMITER '\xfe' /* UTF-8 never has this byte */

typedef struct {
    char delimiter;
    bool bare;   /* quotes are text, even at a cell's start */
    bool spaced; /* the spaces after a delimiter belong to no cell */
} CsvDialect;

typedef struct {
    uint64_t offset, lines; /* the bytes and the lines before it */
} CsvPlace;

typedef struct {
    size_t start, size; /* see csv_cell_text */
    bool quoted;
} CsvCell;

typedef enum { CSV_NO_FAULT, CSV_STRAY_QUOTE, CSV_UNCLOSED_QUOTE, CSV_TOO_LONG, CSV_TOO_WIDE } CsvFault;

typedef struct {
    CsvDialect dialect; /* these two may be changed between rows */
    size_t size_max;    /* of a row */

    CsvPlace start, next; /* of this row, and of what follows */
    CsvCell *cells;
    size_t count;
    size_t extent;  /* the cells up to the last that is not blank; 0 in an empty row */
    CsvFault fault; /* the row is unfinished, and only csv_rows_seek goes on from it */
    bool ended;     /* there was no row left */

    Input *input;
    struct csv_parser parser;
    char *window, *texts; /* the input's bytes from `window_offset` on, with a NUL after them; the cells' texts */
    size_t window_size, window_room, texts_size, texts_room, cells_room;
    uint64_t window_offset;
    bool in_cell, in_quotes, row_ended;
} CsvRows;

CsvRows csv_rows_open(Input *input);
void csv_rows_close(CsvRows *rows);

bool csv_rows_next(CsvRows *rows, Error *error); /* only the input makes it fail */
void csv_rows_seek(CsvRows *rows, CsvPlace place);
void csv_rows_forget(CsvRows *rows); /* no seek will go back before `next` */

const char *csv_cell_text(const CsvRows *rows, size_t index); /* has a NUL after it */
