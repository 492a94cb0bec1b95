#include "data/records/json_cutter.h"

#include <inttypes.h>

#include "data/records/records.h"

static void advance(JsonPlace *place, const char *at, const char *end)
{
    for (const char *newline; at < end && (newline = memchr(at, '\n', (size_t)(end - at))); at = newline + 1)
        *place = (JsonPlace){.lines = place->lines + 1};
    while (at < end) {
        uint8_t characters = 0; /* a narrow sum takes a whole vector of bytes at a time */
        for (const char *stop = end - at > 128 ? at + 128 : end; at < stop; at++)
            characters += (*at & 0xc0) != 0x80;
        place->characters += characters;
    }
}

static bool locate(JsonPlace place, Error *error)
{
    error_prepend(error, "line %" PRIu64 ", column %" PRIu64 ": ", place.lines + 1, place.characters + 1);
    return false;
}

bool json_locate_error(const JsonCutter *cutter, size_t offset, Error *error)
{
    JsonPlace place = cutter->start;
    advance(&place, cutter->record, cutter->record + offset);
    return locate(place, error);
}

static bool refuse_at(JsonPlace place, const char *cause, Error *error)
{
    error_set(error, ERROR_REFUSED, "%s", cause);
    return locate(place, error);
}

/* The bytes of a byte-order mark count, since files that were joined have one between their records. */
static bool is_blank(unsigned char byte)
{
    return (byte && byte <= ' ') || byte == 0xef || byte == 0xbb || byte == 0xbf;
}

const char *json_skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank((unsigned char)*at))
        at++;
    return at;
}

/* Stops after the closing quote, at a line break or at the end. */
static const char *scan_string(JsonCutter *cutter, const char *at, const char *end)
{
    const char *quote = memchr(at, '"', (size_t)(end - at)), *stop = quote ? quote : end;
    const char *newline = memchr(at, '\n', (size_t)(stop - at));
    if (newline)
        return newline;
    const char *run = stop;
    while (run > at && run[-1] == '\\')
        run--;
    bool escaped = ((stop - run) % 2 == 1) != (run == at && cutter->escaped);
    cutter->escaped = escaped && !quote;
    cutter->in_string = escaped || !quote;
    return quote ? quote + 1 : end;
}

/* Stops at the record's end, the text's end, a line break in a string, or too deep a bracket. */
static const char *scan_value(JsonCutter *cutter, const char *at, const char *end)
{
    while (at < end && !cutter->is_whole && cutter->depth <= CJSON_NESTING_LIMIT) {
        if (cutter->in_string && *at == '\n')
            break;
        if (cutter->in_string) {
            at = scan_string(cutter, at, end);
        } else {
            char byte = *at++;
            bool opens = byte == '{' || byte == '[';
            cutter->in_string = byte == '"';
            cutter->values += opens || byte == ',';
            cutter->depth += opens;
            cutter->depth -= byte == '}' || byte == ']';
        }
        cutter->is_whole = !cutter->depth && !cutter->in_string;
    }
    return at;
}

/* A word is a record with no quotes or brackets, such as null. */
static const char *scan_word(JsonCutter *cutter, const char *at, const char *end)
{
    while (at < end && (!*at || !strchr(" \t\r\n,]", *at)))
        at++;
    cutter->is_whole = at < end;
    return at;
}

static void keep(JsonCutter *cutter, const char *text, size_t size)
{
    append_bytes(&cutter->record, &cutter->size, &cutter->room, text, size);
    advance(&cutter->place, text, text + size);
}

static bool check_limits(JsonCutter *cutter, Error *error)
{
    cutter->is_too_large = cutter->size > RECORD_MAX || cutter->values > JSON_RECORD_VALUES_MAX;
    if (cutter->size > RECORD_MAX)
        error_set(error, ERROR_REFUSED, "this record is longer than the limit of %d MiB", RECORD_MAX >> 20);
    else if (cutter->is_too_large)
        error_set(error, ERROR_REFUSED, "this record has more than the limit of %d values", JSON_RECORD_VALUES_MAX);
    else if (cutter->depth > CJSON_NESTING_LIMIT)
        error_set(error, ERROR_REFUSED, "a record may be nested at most %d deep", CJSON_NESTING_LIMIT);
    else
        return true;
    error_append(error, "; add its closing bracket if that is missing, or else divide or remove it");
    return locate(cutter->start, error);
}

static bool extend_record(JsonCutter *cutter, const char **at, const char *end, Error *error)
{
    const char *stop = cutter->in_word ? scan_word(cutter, *at, end) : scan_value(cutter, *at, end);
    keep(cutter, *at, (size_t)(stop - *at));
    *at = stop;
    cutter->in_record = !cutter->is_whole;
    if (!check_limits(cutter, error))
        return false;
    if (cutter->in_string && stop < end)
        return refuse_at(cutter->place,
                         "the line ends inside a string; close it, and write a line break in it as \\n, and a quote "
                         "as \\\"",
                         error);
    return true;
}

static void start_record(JsonCutter *cutter, char first)
{
    cutter->stage = cutter->stage <= JSON_IN_SEQUENCE ? JSON_IN_SEQUENCE : JSON_AFTER_ITEM;
    cutter->start = cutter->place;
    cutter->size = cutter->values = 0;
    cutter->in_record = true;
    cutter->in_word = first != '{' && first != '[' && first != '"';
}

/* Returns why this byte cannot come next between records, or NULL if it can. */
static const char *fault_between_records(JsonStage stage, char byte)
{
    if (byte == '#' || byte == '/' || byte == '`')
        return "JSON allows no comments and no Markdown fences; remove this one";
    if (stage == JSON_AFTER_LIST)
        return "text follows the end of the list; a file holds one list, or else one object or string a line";
    if (stage == JSON_AFTER_ITEM)
        return byte == ',' || byte == ']' ? NULL : "a comma or the list's closing ] should come here";
    if (stage == JSON_AFTER_COMMA && byte == ']')
        return "a comma follows the list's last item; remove it";
    if (stage <= JSON_IN_SEQUENCE && byte == ',')
        return "a comma between records that are not in a list; remove such commas, or put [ and ] around the file";
    if (byte == ',' || byte == '}' || (byte == ']' && stage != JSON_AFTER_BRACKET))
        return "a record should start here; remove the stray comma or bracket";
    return NULL;
}

/* Reads blanks, and then the list's punctuation or up to the start of a record. */
static bool step_between_records(JsonCutter *cutter, const char **at, const char *end, Error *error)
{
    const char *next = json_skip_blanks(*at, end);
    advance(&cutter->place, *at, next);
    *at = next;
    if (next == end)
        return true;
    const char *fault = fault_between_records(cutter->stage, *next);
    if (fault)
        return refuse_at(cutter->place, fault, error);
    if (*next != ',' && *next != ']' && (*next != '[' || cutter->stage != JSON_AT_START)) {
        start_record(cutter, *next);
        return true;
    }
    cutter->stage = *next == '[' ? JSON_AFTER_BRACKET : *next == ',' ? JSON_AFTER_COMMA : JSON_AFTER_LIST;
    cutter->place.characters++;
    ++*at;
    return true;
}

bool json_cut(JsonCutter *cutter, const char **at, const char *end, Error *error)
{
    cutter->is_whole = false;
    while (*at < end && !cutter->is_whole) {
        if (!(cutter->in_record ? extend_record : step_between_records)(cutter, at, end, error))
            return false;
        if (cutter->stage == JSON_AFTER_LIST)
            break;
    }
    return true;
}

bool json_cut_end(JsonCutter *cutter, Error *error)
{
    cutter->is_whole = cutter->in_record && cutter->in_word;
    if (cutter->in_record && !cutter->in_word)
        return refuse_at(cutter->start,
                         "the record that starts here never ends; if the file was cut short, copy it again, and if "
                         "not, add the closing quote or bracket",
                         error);
    if (cutter->stage > JSON_IN_SEQUENCE && cutter->stage != JSON_AFTER_LIST)
        return refuse_at(cutter->place,
                         "the list never ends; if the file was cut short, copy it again, and if not, add the closing ]",
                         error);
    return true;
}
