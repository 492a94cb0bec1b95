/* libcsv gets the text in pieces that end at each delimiter and line break. That shows where each cell starts and on
 * which line, so that the rules for quotes can be strict in a quoted cell, and off in any other. */
#include "data/records/csv_rows.h"

#include "data/records/records.h"

/* libcsv would trim the spaces around a cell. */
static int is_never_space(unsigned char byte)
{
    return 0;
}

static void *grow_for_libcsv(void *old, size_t size)
{
    return reallocate(old, size, 1);
}

CsvRows csv_rows_open(Input *input)
{
    CsvRows rows = {.input = input, .window = allocate(1, 1), .window_room = 1};
    csv_init(&rows.parser, 0);
    csv_set_space_func(&rows.parser, is_never_space);
    csv_set_realloc_func(&rows.parser, grow_for_libcsv);
    csv_set_blk_size(&rows.parser, 1 << 20); /* its buffer grows by this much at a time */
    return rows;
}

void csv_rows_close(CsvRows *rows)
{
    csv_free(&rows->parser);
    free(rows->window);
    free(rows->texts);
    free(rows->cells);
}

const char *csv_cell_text(const CsvRows *rows, size_t index)
{
    return rows->texts + rows->cells[index].start;
}

static void end_cell(void *text, size_t size, void *context)
{
    CsvRows *rows = context;
    if (rows->count == rows->cells_room) {
        rows->cells_room = 2 * rows->cells_room + 8;
        rows->cells = reallocate(rows->cells, rows->cells_room, sizeof *rows->cells);
    }
    rows->cells[rows->count++] = (CsvCell){rows->texts_size, size, rows->in_quotes};
    append_bytes(&rows->texts, &rows->texts_size, &rows->texts_room, text, size);
    rows->texts_size++;
    if (rows->in_quotes ? size > 0 : strspn(csv_cell_text(rows, rows->count - 1), " \t") < size)
        rows->extent = rows->count;
    rows->in_cell = rows->in_quotes = false;
}

static void end_row(int terminator, void *context)
{
    ((CsvRows *)context)->row_ended = true;
}

static const char *unread(const CsvRows *rows)
{
    return rows->window + (rows->next.offset - rows->window_offset);
}

static size_t unread_size(const CsvRows *rows)
{
    return (size_t)(rows->window + rows->window_size - unread(rows));
}

/* Adds a block to the window, and takes the next from the input. */
static bool extend_window(CsvRows *rows, Error *error)
{
    append_bytes(&rows->window, &rows->window_size, &rows->window_room, rows->input->block, rows->input->size);
    return input_next(rows->input, error);
}

/* Returns the size of what stands before the cell: spaces, or the byte-order mark of a file that was appended. */
static size_t lead_size(const CsvRows *rows, const char *at)
{
    if (rows->count)
        return rows->dialect.spaced ? strspn(at, " ") : 0;
    return strncmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static void start_cell(CsvRows *rows, char first)
{
    rows->in_cell = true;
    rows->in_quotes = first == '"' && !rows->dialect.bare;
    csv_set_opts(&rows->parser, rows->in_quotes ? CSV_STRICT | CSV_STRICT_FINI : CSV_REPALL_NL);
    csv_set_delim(&rows->parser, (unsigned char)rows->dialect.delimiter);
    /* libcsv always has a quote, but unless it is strict, it heeds one only at a cell's start. */
    csv_set_quote(&rows->parser, first == '"' && rows->dialect.bare ? '\'' : '"');
}

/* libcsv stopped at what follows a closing quote. Spaces up to the cell's end do no harm. */
static void skip_spaces_after_quote(CsvRows *rows)
{
    size_t spaces = strspn(unread(rows), " ");
    char after = unread(rows)[spaces];
    bool ends_window = spaces == unread_size(rows);
    bool ends_cell = ends_window || after == rows->dialect.delimiter || after == '\r' || after == '\n';
    rows->next.offset += spaces - (ends_window && rows->input->size); /* one waits, to be judged with the next block */
    if (!spaces || !ends_cell)
        rows->fault = CSV_STRAY_QUOTE;
}

static void parse_piece(CsvRows *rows)
{
    const char *at = unread(rows);
    size_t lead = rows->in_cell ? 0 : lead_size(rows, at);
    rows->next.offset += lead;
    if (lead)
        return;
    if (!rows->in_cell)
        start_cell(rows, *at);
    size_t size = strcspn(at, (char[]){rows->dialect.delimiter, '\r', '\n', '\0'});
    size += size < unread_size(rows);
    size_t parsed = csv_parse(&rows->parser, at, size, end_cell, end_row, rows);
    rows->next.offset += parsed;
    if (parsed < size) {
        skip_spaces_after_quote(rows);
        return;
    }
    bool in_crlf = at[size - 1] == '\r' && at[size] == '\n'; /* no block ends inside one */
    rows->next.offset += in_crlf && rows->row_ended;
    rows->next.lines += at[size - 1] == '\n' || (at[size - 1] == '\r' && (rows->row_ended || !in_crlf));
}

static void parse_end(CsvRows *rows)
{
    if (csv_fini(&rows->parser, end_cell, end_row, rows) != 0)
        rows->fault = CSV_UNCLOSED_QUOTE;
    rows->ended = !rows->row_ended && !rows->fault;
}

bool csv_rows_next(CsvRows *rows, Error *error)
{
    rows->start = rows->next;
    rows->count = rows->extent = rows->texts_size = 0;
    rows->in_cell = rows->in_quotes = rows->row_ended = rows->ended = false;
    while (!rows->row_ended && !rows->ended && !rows->fault) {
        if (unread_size(rows) > (rows->input->size ? 1 : 0))
            parse_piece(rows);
        else if (!rows->input->size)
            parse_end(rows);
        else if (!extend_window(rows, error))
            return false;
        if (rows->next.offset - rows->start.offset > rows->size_max)
            rows->fault = CSV_TOO_LONG;
        if (rows->count > CSV_CELLS_MAX)
            rows->fault = CSV_TOO_WIDE;
    }
    return true;
}

void csv_rows_seek(CsvRows *rows, CsvPlace place)
{
    csv_set_opts(&rows->parser, 0);
    csv_fini(&rows->parser, NULL, NULL, NULL); /* drops an unfinished row */
    rows->next = place;
    rows->fault = CSV_NO_FAULT;
}

void csv_rows_forget(CsvRows *rows)
{
    size_t kept = unread_size(rows);
    if (kept > rows->window_size / 8) /* waiting keeps the time for moving bytes linear */
        return;
    memmove(rows->window, unread(rows), kept + 1);
    rows->window_offset = rows->next.offset;
    rows->window_size = kept;
}
