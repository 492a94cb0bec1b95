#include "data/records/csv_quoting.h"

#include <inttypes.h>
#include <string.h>

/* Returns whether a cell with line breaks has the tabs of whole rows, as the text between two bare quotes would. */
static bool spans_rows(const TsvJudge *judge, const char *text, size_t column)
{
    size_t reached = column;
    for (const char *at = text; (at = strpbrk(at, "\t\r\n")); at++) {
        if (*at == '\t')
            reached++;
        else if (reached == 0 || reached == judge->width - 1)
            reached = 0;
        else
            return false;
    }
    return reached == column && strchr(text, '\t') && strpbrk(text, "\r\n");
}

static void weigh_row(TsvJudge *judge, const CsvRows *rows)
{
    for (size_t i = 0; !rows->fault && i < rows->count; i++) {
        const char *text = csv_cell_text(rows, i);
        if (!rows->cells[i].quoted)
            judge->saw_bare_quote |= strchr(text, '"') != NULL;
        else if (rows->count == judge->width && strpbrk(text, "\"\t\r\n") && !spans_rows(judge, text, i))
            judge->saw_needed_quotes = true;
    }
}

static bool depends_on_quoting(const TsvJudge *judge, const CsvRows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        const char *text = csv_cell_text(rows, i);
        if (rows->cells[i].quoted && *text && (i == judge->column || strpbrk(text, "\t\r\n")))
            return true;
    }
    return rows->fault != CSV_NO_FAULT;
}

/* With one column, there are no tabs to tell a quoted line break from two bare quotes. */
static TsvQuoting verdict(const TsvJudge *judge, bool saw_fault)
{
    if (judge->saw_needed_quotes)
        return judge->width == 1 && judge->saw_bare_quote ? TSV_UNDECIDED : TSV_QUOTED;
    return saw_fault || judge->saw_bare_quote ? TSV_BARE : TSV_UNDECIDED;
}

static bool look_ahead(TsvJudge *judge, CsvRows *rows, Error *error)
{
    uint64_t end = rows->next.offset + TSV_LOOK_AHEAD;
    while (!rows->fault && !rows->ended && rows->next.offset < end) {
        if (!csv_rows_next(rows, error))
            return false;
        weigh_row(judge, rows);
    }
    judge->quoting = verdict(judge, rows->fault != CSV_NO_FAULT);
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
                       "%s: line %" PRIu64
                       ": a cell starts and ends with a quote, and it is not clear whether those are "
                       "part of its text; if they are not, put quotes around a name in the header too, and if they "
                       "are, save the table as CSV or JSON Lines",
                       name, start.lines + 1);
    csv_rows_seek(rows, start);
    rows->dialect.bare = judge->quoting == TSV_BARE;
    return csv_rows_next(rows, error);
}
