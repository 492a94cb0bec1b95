/* The first rows are outlined under each delimiter, and the header is chosen from those outlines. */
#include "data/records/csv_header.h"

#include <ctype.h>
#include <strings.h>

enum { ROWS_COMPARED = 3 }; /* with a header, to see whether a table follows it */

typedef struct {
    CsvPlace place;
    size_t count, extent;
    bool has_column, has_number, follows_gap;
    bool spaced; /* a space follows its first delimiter */
    bool broken; /* it could be read only with its quotes as text */
} Outline;

typedef struct {
    char delimiter;
    Outline rows[CSV_SEARCHED_ROWS + ROWS_COMPARED];
    size_t count;
} Survey;

typedef struct {
    const Survey *survey;
    const Outline *row; /* NULL if there is none */
} Header;

static void outline_cells(const CsvRows *rows, const Records *records, Outline *outline)
{
    outline->count = rows->count;
    outline->extent = rows->extent;
    for (size_t i = 0; i < rows->count; i++) {
        outline->has_column |= records_match_column(records, csv_cell_text(rows, i), rows->cells[i].size);
        outline->has_number |= isdigit((unsigned char)*csv_cell_text(rows, i)) != 0;
    }
}

static bool read_row_at(CsvRows *rows, CsvPlace place, CsvDialect dialect, Error *error)
{
    csv_rows_seek(rows, place);
    rows->dialect = dialect;
    return csv_rows_next(rows, error);
}

static bool outline_row(CsvRows *rows, const Records *records, char delimiter, Outline *outline, Error *error)
{
    CsvDialect dialect = {.delimiter = delimiter};
    if (!read_row_at(rows, outline->place, dialect, error))
        return false;
    dialect.spaced = outline->spaced = delimiter != '\t' && rows->count > 1 && *csv_cell_text(rows, 1) == ' ';
    if (dialect.spaced && !read_row_at(rows, outline->place, dialect, error))
        return false;
    dialect.bare = outline->broken = rows->fault != CSV_NO_FAULT;
    if (dialect.bare && !read_row_at(rows, outline->place, dialect, error))
        return false;
    outline_cells(rows, records, outline);
    return true;
}

static bool take_survey(CsvRows *rows, const Records *records, CsvPlace place, Survey *survey, Error *error)
{
    bool gap = false, saw_column = false;
    while (survey->count < LENGTH(survey->rows) && place.offset < CSV_SEARCHED_BYTES) {
        Outline outline = {.place = place, .follows_gap = gap};
        if (!outline_row(rows, records, survey->delimiter, &outline, error))
            return false;
        if (rows->ended || rows->fault)
            break;
        gap = !outline.extent;
        if (!gap)
            survey->rows[survey->count++] = outline;
        if (saw_column && outline.broken) /* the next lines may be within a cell */
            break;
        saw_column |= outline.has_column;
        place = rows->next;
    }
    return true;
}

static const Outline *searched_end(const Survey *survey)
{
    return survey->rows + (survey->count < CSV_SEARCHED_ROWS ? survey->count : CSV_SEARCHED_ROWS);
}

/* Returns whether one of the next rows has as many cells. The first row may also be the only one. */
static bool heads_table(const Survey *survey, const Outline *row)
{
    for (const Outline *next = row + 1; next <= row + ROWS_COMPARED && next < survey->rows + survey->count; next++)
        if (next->count == row->count)
            return true;
    return survey->count == 1;
}

/* Returns whether a row is data under a header without the column, so that its cell only happens to match. */
static bool is_in_table(const Survey *survey, const Outline *row)
{
    for (const Outline *above = row; above > survey->rows && !above->follows_gap;) {
        above--;
        if (above->count != row->count || above->extent < 2)
            return false;
        if (above->extent >= row->extent && above->spaced == row->spaced && !above->has_number)
            return true;
    }
    return false;
}

/* A title may have a cell that matches too. It is narrower than the header, or stands apart just above it. */
static bool is_title_of(const Outline *title, const Outline *row)
{
    return row->extent > title->extent || (row == title + 1 && row->follows_gap && row->count == 1);
}

static const Outline *row_with_column(const Survey *survey)
{
    const Outline *found = NULL;
    for (const Outline *row = survey->rows; row < searched_end(survey); row++) {
        if (!row->has_column || is_in_table(survey, row))
            continue;
        if (!found || (is_title_of(found, row) && heads_table(survey, row)))
            found = row;
    }
    return found;
}

static const Outline *first_row_of_table(const Survey *survey)
{
    for (const Outline *row = survey->rows; row < searched_end(survey); row++)
        if (row->extent > 1 && heads_table(survey, row))
            return row;
    return NULL;
}

/* Returns whether a header further down, under another delimiter, makes `first` a title. It does not if it fits as a
 * row under `first`, or is a line within a quoted cell there. */
static bool overrules(Header later, Header first)
{
    if (later.row->extent <= first.row->extent || !heads_table(later.survey, later.row))
        return false;
    for (const Outline *row = first.row; row < first.survey->rows + first.survey->count; row++)
        if (row->place.offset == later.row->place.offset)
            return first.row->extent == 1 || row->count != first.row->count;
    return false;
}

static bool is_better_header(Header a, Header b)
{
    if (!a.row || !b.row)
        return a.row != NULL;
    if (a.row->place.offset == b.row->place.offset)
        return a.row->count > b.row->count;
    return a.row->place.offset > b.row->place.offset ? overrules(a, b) : !overrules(b, a);
}

static Header choose_header(const Survey *surveys, size_t count)
{
    Header best = {0};
    size_t found = 0;
    for (const Survey *survey = surveys; survey < surveys + count; survey++) {
        Header candidate = {survey, row_with_column(survey)};
        found += candidate.row != NULL;
        if (is_better_header(candidate, best))
            best = candidate;
    }
    /* A header of one cell shows under every delimiter. A line within a quoted cell does not. */
    return best.row && best.row->count == 1 && found < count ? (Header){0} : best;
}

static Header guess_header(const Survey *surveys, size_t count)
{
    Header best = {0};
    for (const Survey *survey = surveys; survey < surveys + count; survey++) {
        const Outline *row = first_row_of_table(survey);
        if (row && (!best.row || row->place.offset < best.row->place.offset))
            best = (Header){survey, row};
    }
    return best.row || !surveys->count ? best : (Header){surveys, surveys->rows};
}

/* Returns whether the rows after a place all have the same number of cells, and more than one. */
static bool is_table_after(const Survey *survey, CsvPlace place)
{
    const Outline *first = survey->rows, *end = survey->rows + survey->count;
    while (first < end && first->place.offset <= place.offset)
        first++;
    for (const Outline *row = first; row < end; row++)
        if (row->count == 1 || row->count != first->count)
            return false;
    return end - first >= ROWS_COMPARED;
}

/* One column shows no delimiter, so commas in it are text. But if the rows are a table, its cells are too many. */
static char delimiter_of_one_column(const Survey *surveys, size_t count, CsvPlace header, const char *name)
{
    if (strcasestr(name, ".tsv"))
        return '\t';
    for (const Survey *survey = surveys; survey < surveys + count; survey++)
        if (is_table_after(survey, header))
            return survey->delimiter;
    return CSV_NO_DELIMITER;
}

/* Reads Excel's line `sep=;`, and sets *delimiter and *start if it is there. */
static bool read_sep_line(CsvRows *rows, char *delimiter, CsvPlace *start, Error *error)
{
    if (!read_row_at(rows, *start, (CsvDialect){.delimiter = CSV_NO_DELIMITER}, error))
        return false;
    const char *line = rows->count && !rows->fault ? csv_cell_text(rows, 0) : "";
    if (strncasecmp(line, "sep=", 4) == 0 && line[4] && strchr(",;\t|", line[4])) {
        *delimiter = line[4];
        *start = rows->next;
    }
    return true;
}

/* Spaces after delimiters are dropped only if the first row of data has them too. */
static bool read_header(CsvRows *rows, Header header, char delimiter, Error *error)
{
    const Outline *row = header.row;
    if (!read_row_at(rows, row->place, (CsvDialect){delimiter, row->broken, row->spaced}, error))
        return false;
    bool has_data = row + 1 < header.survey->rows + header.survey->count;
    rows->dialect = (CsvDialect){.delimiter = delimiter, .spaced = row->spaced && has_data && row[1].spaced};
    return true;
}

/* There is nothing to choose from: the rows are empty, or the first is over a limit. */
static bool read_first_row(CsvRows *rows, CsvPlace start, char delimiter, Error *error)
{
    bool ok = read_row_at(rows, start, (CsvDialect){.delimiter = delimiter}, error);
    while (ok && !rows->extent && !rows->ended && !rows->fault) {
        csv_rows_forget(rows);
        ok = csv_rows_next(rows, error);
    }
    return ok;
}

bool csv_find_header(CsvRows *rows, const Records *records, Error *error)
{
    rows->size_max = CSV_SEARCHED_BYTES;
    Survey surveys[] = {{.delimiter = ','}, {.delimiter = ';'}, {.delimiter = '\t'}};
    CsvPlace start = {0};
    if (!read_sep_line(rows, &surveys[0].delimiter, &start, error))
        return false;
    size_t count = start.offset ? 1 : LENGTH(surveys);
    for (size_t i = 0; i < count; i++)
        if (!take_survey(rows, records, start, &surveys[i], error))
            return false;
    Header header = choose_header(surveys, count);
    if (!header.row)
        header = guess_header(surveys, count);
    if (!header.row)
        return read_first_row(rows, start, surveys[0].delimiter, error);
    char delimiter = header.survey->delimiter;
    if (header.row->count == 1 && !start.offset)
        delimiter = delimiter_of_one_column(surveys, count, header.row->place, records->name);
    return read_header(rows, header, delimiter, error);
}
