/* Some programs quote a TSV's cells as in CSV. Others never do, and a quote at a cell's start is then text. Most rows
 * read the same either way, so this is decided at the first row that does not. */
#pragma once

#include "data/records/csv_rows.h"

enum { TSV_LOOK_AHEAD = 1 << 20 }; /* bytes */

typedef enum { TSV_UNDECIDED, TSV_QUOTED, TSV_BARE } TsvQuoting;

/* Set the first two fields and zero the rest. */
typedef struct {
    size_t width, column; /* the header's cells, and the one with the text */
    TsvQuoting quoting;
    bool saw_bare_quote;    /* inside a cell that is not quoted; a program that quotes would have doubled it */
    bool saw_needed_quotes; /* around a tab, a line break or a doubled quote */
} TsvJudge;

/* Call it on each row, read with quoting, until it has decided. It may look ahead, and then reads the row again in the
 * right dialect. It refuses a row that could mean either; `name` is the file's. */
bool tsv_judge_row(TsvJudge *judge, CsvRows *rows, const char *name, Error *error);
