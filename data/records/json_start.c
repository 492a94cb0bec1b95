/* Tells JSON records from other text that starts with a bracket. Records that are broken still count, so that they are
 * refused, and not learned as syntax. */
#include "data/records/json_cutter.h"
#include "data/records/json_records.h"

/* If `word` comes next after blanks, moves past it and returns true. */
static bool take(const char **at, const char *end, const char *word)
{
    const char *next = json_skip_blanks(*at, end);
    size_t size = strlen(word);
    if ((size_t)(end - next) < size || memcmp(next, word, size) != 0)
        return false;
    *at = next + size;
    return true;
}

/* Returns where a string's closing quote is, or else where its line ends. `at` is after its opening quote. */
static const char *end_of_string(const char *at, const char *end)
{
    while (at < end && *at != '"' && *at != '\n')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at;
}

/* Looks for {"key": after any records that are empty. */
static bool starts_with_key(const char *at, const char *end)
{
    while (take(&at, end, "{") && !take(&at, end, "\"")) {
        if (!take(&at, end, "}"))
            return false;
        take(&at, end, ",");
    }
    if (at == end || at[-1] != '"')
        return false;
    at = end_of_string(at, end);
    return take(&at, end, "\"") && take(&at, end, ":");
}

/* Returns where the first object or the list ends, `end` if it goes on, or NULL if it is broken. */
static const char *end_of_first_value(const char *at, const char *end, size_t *record_count)
{
    JsonCutter cutter = {0};
    Error ignored;
    bool ok = true, ended = false;
    while (ok && !ended && at < end) {
        ok = json_cut(&cutter, &at, end, &ignored);
        *record_count += cutter.is_whole && !cutter.in_word;
        ended = cutter.stage == JSON_AFTER_LIST || (cutter.stage == JSON_IN_SEQUENCE && cutter.is_whole);
    }
    free(cutter.record);
    return ok ? at : NULL;
}

/* Prose may start with a JSON value too, as an example or as front matter. */
static bool only_records_follow(const char *at, const char *end, bool is_list)
{
    take(&at, end, ",");
    if (json_skip_blanks(at, end) == end)
        return true;
    if (is_list)
        return take(&at, end, "[") && (take(&at, end, "\"") || take(&at, end, "{"));
    return take(&at, end, "{") || memmem(at, (size_t)(end - at), "\n{\"", 3);
}

/* Dialogue has quotes too, so every line must be one string, with no blank line between. The last may be cut. */
static bool is_lines_of_strings(const char *at, const char *end)
{
    size_t count = 0;
    while (json_skip_blanks(at, end) < end) {
        if (*at != '"')
            return false;
        at = end_of_string(at + 1, end);
        if (at == end)
            break;
        if (*at++ != '"')
            return false;
        at += at < end && *at == '\r';
        if (at < end && *at++ != '\n')
            return false;
        count++;
    }
    return count > 1;
}

bool starts_as_json_records(const char *text, size_t size)
{
    if (is_lines_of_strings(text, text + size))
        return true;
    const char *first = text, *end = text + size;
    bool is_list = take(&first, end, "[");
    while (is_list && take(&first, end, "null"))
        take(&first, end, ",");
    const char *next = json_skip_blanks(first, end);
    bool has_objects = next < end && *next == '{' && starts_with_key(first, end);
    if (!has_objects && !(is_list && take(&first, end, "\"")))
        return false;
    size_t record_count = 0;
    const char *rest = end_of_first_value(text, end, &record_count);
    return rest ? only_records_follow(rest, end, is_list) : has_objects || record_count > 1;
}
