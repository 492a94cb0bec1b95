/* The first rows are outlined under each delimiter, and the header is chosen from those outlines. */
#include "data/records/csv_header.h"

#include <inttypes.h>
#include <strings.h>

#include "data/records/csv_start.h"

enum { ROWS_COMPARED = 3 }; /* with a header, to see whether a table follows it */

typedef struct {
    CsvPlace place;
    size_t count, extent;
    size_t blank_rows; /* just above it */
    uint64_t numbers;  /* a bit for each cell that starts with a digit */
    bool has_column, has_date, follows_gap;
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
        size_t digits = strspn(csv_cell_text(rows, i), "0123456789");
        outline->numbers |= (uint64_t)(digits > 0) << i % 64;
        outline->has_date |= digits && digits < rows->cells[i].size;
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

/* Blank rows that follow every row, as line ends of \r\r\n make them, set nothing apart. */
static void mark_gaps(Survey *survey)
{
    size_t usual = SIZE_MAX;
    for (size_t i = 1; i < survey->count; i++)
        if (survey->rows[i].blank_rows < usual)
            usual = survey->rows[i].blank_rows;
    for (size_t i = 1; i < survey->count; i++)
        survey->rows[i].follows_gap = survey->rows[i].blank_rows > usual;
}

static bool take_survey(CsvRows *rows, const Records *records, CsvPlace place, Survey *survey, Error *error)
{
    bool saw_column = false;
    size_t blank_rows = 0;
    while (survey->count < LENGTH(survey->rows) && place.offset < CSV_SEARCHED_BYTES) {
        Outline outline = {.place = place, .blank_rows = blank_rows};
        if (!outline_row(rows, records, survey->delimiter, &outline, error))
            return false;
        if (rows->ended || rows->fault)
            break;
        blank_rows = outline.extent ? 0 : blank_rows + 1;
        if (outline.extent)
            survey->rows[survey->count++] = outline;
        if (saw_column && outline.broken) /* the next lines may be within a cell */
            break;
        saw_column |= outline.has_column;
        place = rows->next;
    }
    mark_gaps(survey);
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

/* Returns whether a row is data under a header without the column, so that its cell only happens to match, as in
 * `id,type` above `1,text`. A name and a date, as in `Exported,2024-01-01`, are a title and no header. */
static bool is_in_table(const Survey *survey, const Outline *row)
{
    for (const Outline *above = row; above > survey->rows && !above->follows_gap;) {
        above--;
        if (above->count != row->count || above->extent < 2)
            return false;
        bool is_title = above->extent == 2 && above->has_date;
        if (row->numbers || (above->extent >= row->extent && above->spaced == row->spaced && !is_title))
            return true;
    }
    return false;
}

/* Returns whether a row has numbers just where the next has, as `1,text` above `2,image`. */
static bool is_like_next(const Survey *survey, const Outline *row)
{
    return row + 1 < survey->rows + survey->count && row->count > 1 && row->count == row[1].count && row->numbers &&
           row->numbers == row[1].numbers;
}

/* Returns whether a line is data under any delimiter, as `1,a second; text` is under `id,body`. */
static bool is_data(const Survey *surveys, size_t count, CsvPlace line)
{
    for (const Survey *survey = surveys; survey < surveys + count; survey++) {
        size_t reached = 0;
        while (reached < survey->count && survey->rows[reached].place.offset <= line.offset)
            reached++;
        if (reached &&
            (is_in_table(survey, &survey->rows[reached - 1]) || is_like_next(survey, &survey->rows[reached - 1])))
            return true;
    }
    return false;
}

/* A title may have a cell that matches too. It is narrower than the header, as `Text` above `id,text`, or stands
 * apart just above it, as `Text` and a blank row above `text`. */
static bool is_title_of(const Outline *title, const Outline *row)
{
    return row->extent > title->extent || (row == title + 1 && row->follows_gap && row->count == 1);
}

static const Outline *row_with_column(const Survey *survey, const Survey *surveys, size_t count)
{
    const Outline *found = NULL;
    for (const Outline *row = survey->rows; row < searched_end(survey); row++) {
        if (!row->has_column || is_data(surveys, count, row->place))
            continue;
        if (row > survey->rows && row->count > 1 && !heads_table(survey, row)) /* `a; text` in a lone column */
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

/* Returns whether a header further down, under another delimiter, makes `first` a title, as `id;stars;text`
 * does to `Reviews, text`. It does not if it fits as a row under `first`, or is a line within a quoted cell there. */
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
        Header candidate = {survey, row_with_column(survey, surveys, count)};
        found += candidate.row != NULL;
        if (is_better_header(candidate, best))
            best = candidate;
    }
    /* A header of one cell shows under every delimiter. A line within a quoted cell, as in `1,"a\ntext\nb"`,
     * does not. */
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

/* One column shows no delimiter, so commas in it are text, as in `a, b` under `text`. But if the rows are a table, as
 * `1,a`, `2,b` and `3,c` are, its cells are too many. */
static char delimiter_of_one_column(const Survey *surveys, size_t count, CsvPlace header, const char *name)
{
    if (is_named_as_tsv(name))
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
    if (header.row->has_column && is_like_next(header.survey, header.row))
        return refusal(error,
                       "%s: line %" PRIu64
                       " has a cell \"%s\", but looks like data, with numbers where the next row has "
                       "them; add a header row, or if this is one, start its names with letters",
                       records->name, header.row->place.lines + 1, records->field);
    char delimiter = header.survey->delimiter;
    if (header.row->count == 1 && !start.offset)
        delimiter = delimiter_of_one_column(surveys, count, header.row->place, records->name);
    return read_header(rows, header, delimiter, error);
}
