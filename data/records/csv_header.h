/* Finds a table's delimiter and its header, which may have titles above it. */
#pragma once

#include "data/records/csv_rows.h"
#include "data/records/records.h"

/* The header must be among this many rows that are not empty, and start within this many bytes. */
enum { CSV_SEARCHED_ROWS = 100, CSV_SEARCHED_BYTES = 1 << 20 };

/* Sets the dialect, and reads the header as the current row. That is the row with the wanted column, or if there is
 * none, the likeliest row, for a refusal to list. In a file with only empty rows, it sets rows->ended. */
bool csv_find_header(CsvRows *rows, const Records *records, Error *error);
