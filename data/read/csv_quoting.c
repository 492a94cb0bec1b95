#include "data/read/csv_quoting.h"

#include <inttypes.h>
#include <string.h>

static size_t count_tabs(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\t')); text++)
        count++;
    return count;
}

/* Returns whether only a program that quotes would have written this quoted cell. Two bare quotes on different lines
 * make a cell with line breaks too, but that one holds the tabs of the rows between them. */
static bool needs_quotes(const TsvJudge *judge, const char *text)
{
    if (judge->width > 1 && strpbrk(text, "\r\n") && count_tabs(text) >= judge->width - 1)
        return strchr(text, '"') != NULL;
    return !*text || strpbrk(text, "\"\t\r\n");
}

static void weigh_row(TsvJudge *judge, const CsvRows *rows)
{
    if (rows->fault) {
        judge->quoting = TSV_BARE;
        return;
    }
    for (size_t i = 0; i < rows->count; i++) {
        const char *text = csv_cell_text(rows, i);
        if (!rows->cells[i].quoted)
            judge->saw_bare_quote |= strchr(text, '"') != NULL;
        else if (rows->count == judge->width && needs_quotes(judge, text))
            judge->quoting = TSV_QUOTED;
    }
}

static bool depends_on_quoting(const TsvJudge *judge, const CsvRows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        if (rows->cells[i].quoted && (i == judge->column || strpbrk(csv_cell_text(rows, i), "\t\r\n")))
            return true;
    return rows->fault != CSV_NO_FAULT;
}

static bool look_ahead(TsvJudge *judge, CsvRows *rows, Error *error)
{
    uint64_t end = rows->next.offset + TSV_LOOK_AHEAD;
    while (!judge->quoting && !rows->ended && rows->next.offset < end) {
        if (!csv_rows_next(rows, error))
            return false;
        weigh_row(judge, rows);
    }
    if (!judge->quoting && judge->saw_bare_quote) /* a program that quotes would have doubled it */
        judge->quoting = TSV_BARE;
    return true;
}

bool tsv_judge_row(TsvJudge *judge, CsvRows *rows, const char *name, Error *error)
{
    weigh_row(judge, rows);
    if (!depends_on_quoting(judge, rows))
        return true;
    CsvPlace start = rows->start;
    if (!look_ahead(judge, rows, error))
        return false;
    if (!judge->quoting)
        return refusal(error,
                       "%s: line %" PRIu64 ": a cell starts and ends with a quote, and nothing shows whether those are "
                       "part of its text; if they are not, put quotes around a name in the header too, and if they "
                       "are, save the table as CSV or JSON Lines",
                       name, start.lines + 1);
    csv_rows_seek(rows, start);
    rows->dialect.bare = judge->quoting == TSV_BARE;
    return csv_rows_next(rows, error);
}
