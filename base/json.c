/* A double cannot hold every 64-bit integer, so an integer's digits are also kept in its item's `valuestring`, which
 * cJSON copies and frees with the item. */
#include "base/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/encoding.h"
#include "base/files.h"

/* Two bytes of text can make a value that takes over a hundred bytes of memory, so values have a limit too. */
enum { FILE_LIMIT = 4 << 20, VALUES_MAX = 1 << 21 };
static const char DIGITS[] = "0123456789";

/* cJSON's tree keeps neither positions nor digits, so the check_ functions walk the text in step with the tree. */
typedef struct {
    const char *text, *at, *end;
    Error *error;
} Cursor;

/* Refuses the text with the line and column of `place`, and returns false. */
static bool refuse_at(const Cursor *cursor, const char *place, const char *cause)
{
    size_t line = 1, column = 1;
    for (const char *at = cursor->text; at < place; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    return refusal(cursor->error, "line %zu, column %zu: %s", line, column, cause);
}

static void skip_to(Cursor *cursor, const char *characters)
{
    while (cursor->at < cursor->end && !strchr(characters, *cursor->at))
        cursor->at++;
}

static bool check_string(Cursor *cursor)
{
    skip_to(cursor, "\"");
    for (cursor->at++; *cursor->at != '"'; cursor->at += *cursor->at == '\\' ? 2 : 1) {
        if (cursor->at[0] != '\\' || cursor->at[1] != 'u')
            continue;
        size_t digits = 0, zeros = 0;
        for (const char *at = cursor->at + 2; digits < 4 && strchr("0123456789abcdefABCDEF", *at); at++, digits++)
            zeros += *at == '0';
        if (digits < 4) /* cJSON takes this for \u0000 */
            return refuse_at(cursor, cursor->at, "\\u needs four hex digits; write a backslash as \\\\");
        if (zeros == 4)
            return refuse_at(cursor, cursor->at, "a string cannot hold \\u0000");
    }
    cursor->at++;
    return true;
}

/* Also stores an integer's digits in the item. */
static bool check_number(Cursor *cursor, cJSON *number)
{
    skip_to(cursor, "-0123456789");
    const char *start = cursor->at;
    while (cursor->at < cursor->end && strchr("+-.eE0123456789", *cursor->at))
        cursor->at++;
    if (!isfinite(number->valuedouble))
        return refuse_at(cursor, start, "this number is too large");
    AUTO_FREE char *digits = format_text("%.*s", (int)(cursor->at - start), start);
    const char *magnitude = digits + (digits[0] == '-');
    if (magnitude[0] != '0' && !magnitude[strspn(magnitude, DIGITS)])
        number->valuestring = TAKE(digits);
    return true;
}

typedef struct {
    const char *name, *place;
} Key;

static int compare_keys(const void *left, const void *right)
{
    const Key *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static bool check_value(Cursor *cursor, cJSON *value);

static bool check_object(Cursor *cursor, cJSON *object)
{
    AUTO_FREE Key *keys = allocate((size_t)cJSON_GetArraySize(object), sizeof *keys);
    size_t count = 0;
    for (cJSON *member = object->child; member; member = member->next) {
        skip_to(cursor, "\"");
        keys[count++] = (Key){member->string, cursor->at};
        if (!check_string(cursor) || !check_value(cursor, member))
            return false;
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (strcmp(keys[i - 1].name, keys[i].name) == 0) {
            refuse_at(cursor, keys[i].place, "");
            error_append(cursor->error, "the key \"%s\" appears twice; keep one", keys[i].name);
            return false;
        }
    return true;
}

static bool check_value(Cursor *cursor, cJSON *value)
{
    if (cJSON_IsObject(value))
        return check_object(cursor, value);
    if (cJSON_IsString(value))
        return check_string(cursor);
    if (cJSON_IsNumber(value))
        return check_number(cursor, value);
    for (cJSON *item = value->child; item; item = item->next)
        if (!check_value(cursor, item))
            return false;
    return true;
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && strchr(" \t\r\n", *at))
        at++;
    return at;
}

/* Counts values before the tree is made: each but the outermost follows a comma or an opening bracket. */
static bool check_value_count(const Cursor *cursor, size_t size)
{
    size_t count = 0;
    bool in_string = false;
    for (size_t i = 0; size > VALUES_MAX && i < size; i++) {
        char byte = cursor->text[i];
        in_string ^= byte == '"';
        i += in_string && byte == '\\';
        if (!in_string && (byte == ',' || byte == '[' || byte == '{') && ++count > VALUES_MAX) {
            refuse_at(cursor, cursor->text + i, "");
            error_append(cursor->error, "more than the limit of %d values; leave out the long lists", VALUES_MAX);
            return false;
        }
    }
    return true;
}

static bool parse(Cursor *cursor, size_t size, cJSON **value)
{
    const char *stop = memchr(cursor->text, '\0', size);
    if (stop)
        return refuse_at(cursor, stop, "a NUL byte, so this is not JSON text");
    if (skip_blanks(cursor->text, cursor->end) == cursor->end)
        return refuse_at(cursor, cursor->text, "empty, where JSON such as {} should be");
    if (!check_value_count(cursor, size))
        return false;
    *value = cJSON_ParseWithLengthOpts(cursor->text, size, &stop, false);
    if (!*value)
        return refuse_at(cursor, stop,
                         "not valid JSON at or just before here; it needs double quotes and closed brackets, "
                         "and allows no comments and no comma after a last item");
    stop = skip_blanks(stop, cursor->end);
    if (stop < cursor->end)
        return refuse_at(cursor, stop, "text follows the end of the JSON value");
    return check_value(cursor, *value);
}

cJSON *json_parse(const char *text, size_t size, Error *error)
{
    AUTO_JSON cJSON *value = NULL;
    return parse(&(Cursor){text, text, text + size, error}, size, &value) ? TAKE(value) : NULL;
}

cJSON *json_read_file(const char *path, Error *error)
{
    size_t size;
    AUTO_FREE char *bytes = read_file(path, FILE_LIMIT, &size, error);
    if (!bytes)
        return NULL;
    AUTO_FREE char *text = text_to_utf8(bytes, size, &size, error);
    cJSON *value = text ? json_parse(text, size, error) : NULL;
    if (!value)
        error_prepend(error, "%s: ", path);
    return value;
}

NumberText number_text(double value)
{
    NumberText result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (strtod(result.text, NULL) == value)
            break;
    }
    return result;
}

/* Turns each number into raw text, so that cJSON prints our digits in place of its own. */
static void spell_numbers(cJSON *value)
{
    if (cJSON_IsNumber(value)) {
        value->type = cJSON_Raw | (value->type & cJSON_StringIsConst);
        if (!value->valuestring || strtod(value->valuestring, NULL) != value->valuedouble) {
            free(value->valuestring);
            value->valuestring =
                copy_text(isfinite(value->valuedouble) ? number_text(value->valuedouble).text : "null");
        }
    }
    for (cJSON *child = value->child; child; child = child->next)
        spell_numbers(child);
}

/* Replaces cJSON's tabs by one space after a colon, and by two elsewhere. Tabs in strings are escaped, so they stay. */
static char *with_spaces(const char *text)
{
    char *result = allocate(2 * strlen(text) + 1, 1), *out = result;
    for (const char *at = text; *at; at++) {
        if (*at == '\t' && at[-1] != ':')
            *out++ = ' ';
        *out++ = *at == '\t' ? ' ' : *at;
    }
    return result;
}

char *json_print(const cJSON *value, JsonStyle style)
{
    AUTO_JSON cJSON *copy = cJSON_Duplicate(value, true);
    spell_numbers(copy);
    AUTO_FREE char *printed = style == JSON_INDENTED ? cJSON_Print(copy) : cJSON_PrintUnformatted(copy);
    AUTO_FREE char *text = with_spaces(printed);
    return utf8_sanitize(text, strlen(text), "?", NULL); /* a path may hold any bytes, but JSON may not */
}

bool json_write_file(const char *path, const cJSON *value, Error *error)
{
    AUTO_FREE char *text = json_print(value, JSON_INDENTED);
    size_t size = strlen(text);
    text[size] = '\n';
    return write_file(path, text, size + 1, error);
}

cJSON *json_create_integer(int64_t value)
{
    cJSON *number = cJSON_CreateNumber((double)value);
    number->valuestring = format_text("%" PRId64, value);
    return number;
}

void json_add_integer(cJSON *object, const char *key, int64_t value)
{
    cJSON_AddItemToObject(object, key, json_create_integer(value));
}

cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_member(object, key));
}

double json_number(const cJSON *object, const char *key)
{
    const cJSON *member = json_member(object, key);
    return cJSON_IsNumber(member) ? member->valuedouble : NAN;
}

/* An item's `valuestring` holds the exact digits, whether it is a string or a parsed integer. */
static bool to_integer(const cJSON *value, bool *negative, uint64_t *magnitude)
{
    if (!cJSON_IsNumber(value) && !cJSON_IsString(value))
        return false;
    if (!value->valuestring) {
        double size = fabs(value->valuedouble);
        if (!(size < 0x1p53) || size != floor(size)) /* from 2^53 on, a double may be a rounded neighbour */
            return false;
        *negative = value->valuedouble < 0;
        *magnitude = (uint64_t)size;
        return true;
    }
    *negative = value->valuestring[0] == '-';
    const char *digits = value->valuestring + *negative;
    errno = 0;
    *magnitude = strtoull(digits, NULL, 10);
    return digits[0] && !digits[strspn(digits, DIGITS)] && errno == 0;
}

bool json_to_uint64(const cJSON *value, uint64_t *result)
{
    bool negative;
    return to_integer(value, &negative, result) && !negative;
}

bool json_to_int64(const cJSON *value, int64_t *result)
{
    bool negative;
    uint64_t magnitude;
    if (!to_integer(value, &negative, &magnitude) || magnitude > INT64_MAX)
        return false;
    *result = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}
