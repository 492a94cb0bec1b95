#include "data/read/json_lines.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/memory.h"

/* cJSON's strings end at NUL. So before parsing, each \u0000 is rewritten as MARK u0000, and each MARK that is already
 * in the text is doubled. restore_nuls undoes both. Valid UTF-8 never has the byte MARK. */
static const char MARK = '\xff', NUL_ESCAPE[] = "\\u0000";
enum { NUL_ESCAPE_SIZE = sizeof NUL_ESCAPE - 1 };

static cJSON *parse_with_nuls(const char *line, size_t size, Error *error)
{
    if (!memchr(line, MARK, size) && !memmem(line, size, NUL_ESCAPE, NUL_ESCAPE_SIZE))
        return json_parse(line, size, error);
    AUTO_FREE char *hidden = allocate(2, size);
    char *end = hidden;
    bool escaped = false;
    for (size_t i = 0; i < size; i++) {
        bool is_nul = !escaped && size - i >= NUL_ESCAPE_SIZE && memcmp(line + i, NUL_ESCAPE, NUL_ESCAPE_SIZE) == 0;
        *end++ = is_nul ? MARK : line[i];
        if (line[i] == MARK)
            *end++ = MARK;
        escaped = !escaped && line[i] == '\\';
    }
    return json_parse(hidden, (size_t)(end - hidden), error);
}

/* Works in place, and returns the text's size. */
static size_t restore_nuls(char *text)
{
    char *end = strchr(text, MARK);
    if (!end)
        return strlen(text);
    for (const char *at = end; *at;) {
        bool is_nul = at[0] == MARK && at[1] != MARK;
        *end++ = is_nul ? '\0' : *at;
        at += is_nul ? NUL_ESCAPE_SIZE : *at == MARK ? 2 : 1;
    }
    return (size_t)(end - text);
}

static void explain_bad_record(const cJSON *record, const char *field, Error *error)
{
    if (!cJSON_IsObject(record)) {
        error_set(error, ERROR_REFUSED, "not a JSON object; each line must be one, such as {\"%s\": \"...\"}", field);
        return;
    }
    if (json_member(record, field))
        error_set(error, ERROR_REFUSED, "the field \"%s\" is not a string", field);
    else
        error_set(error, ERROR_REFUSED, "no field \"%s\"", field);
    const char *lead = ", but there is text in ";
    for (const cJSON *member = record->child; member && strlen(error->message) < 300; member = member->next)
        if (cJSON_IsString(member)) {
            error_append(error, "%s\"%.60s\"", lead, member->string);
            lead = ", ";
        }
    error_append(error, "; mend the line, or choose the field with data.field (--field in `hslm data`)");
}

static bool add_record(Parsing *lines, const cJSON *record, Error *error)
{
    cJSON *text = cJSON_IsObject(record) ? json_member(record, lines->field) : NULL;
    if (!text || !cJSON_IsString(text)) {
        explain_bad_record(record, lines->field, error);
        error_prepend(error, "%s: line %" PRIu64 ": ", lines->name, lines->lines_done);
        return false;
    }
    size_t size = restore_nuls(text->valuestring);
    if (!lines->nul_line && memchr(text->valuestring, '\0', size))
        lines->nul_line = lines->lines_done;
    return documents_add(lines->documents, text->valuestring, size, error) && documents_end(lines->documents, error);
}

static size_t blank_size(const char *text, size_t size)
{
    size_t blank = 0;
    while (blank < size && text[blank] && strchr(" \t\r\n", text[blank]))
        blank++;
    return blank;
}

bool json_lines_end(Parsing *lines, Error *error)
{
    size_t size = lines->held_size;
    lines->held_size = 0;
    lines->lines_done++;
    if (blank_size(lines->held, size) == size)
        return true;
    AUTO_JSON cJSON *record = parse_with_nuls(lines->held, size, error);
    if (!record) /* the message begins "line 1, column", so replace its line number */
        return refusal(error, "%s: line %" PRIu64 "%s (JSON Lines has one whole object a line, nested at most %d deep)",
                       lines->name, lines->lines_done, error->message + strcspn(error->message, ","),
                       CJSON_NESTING_LIMIT);
    return add_record(lines, record, error);
}

static bool extend_line(Parsing *lines, const char *text, size_t size, Error *error)
{
    if (lines->held_size + size > JSON_LINE_MAX)
        return refusal(error, "%s: line %" PRIu64 ": longer than the limit of %d MiB; give such text as a plain file",
                       lines->name, lines->lines_done + 1, JSON_LINE_MAX >> 20);
    if (lines->held_size + size >= lines->held_room) {
        lines->held_room = 2 * (lines->held_size + size) + 1;
        lines->held = reallocate(lines->held, lines->held_room, 1);
    }
    memcpy(lines->held + lines->held_size, text, size);
    lines->held_size += size;
    return true;
}

bool json_lines_add(Parsing *lines, const Input *input, Error *error)
{
    const char *text = input->block;
    size_t size = input->size;
    for (size_t at = 0; at < size;) {
        const char *newline = memchr(text + at, '\n', size - at);
        size_t end = newline ? (size_t)(newline - text) : size;
        if (!extend_line(lines, text + at, end - at, error) || (newline && !json_lines_end(lines, error)))
            return false;
        at = end + 1;
    }
    return true;
}

bool starts_as_json_lines(const char *text, size_t size, const char *field)
{
    size_t start = blank_size(text, size);
    if (start == size || text[start] != '{')
        return false;
    const char *newline = memchr(text + start, '\n', size - start);
    Error ignored;
    AUTO_JSON cJSON *record = parse_with_nuls(text, newline ? (size_t)(newline - text) : size, &ignored);
    return json_text(record, field) != NULL;
}
