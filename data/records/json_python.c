/* A copy of the text is rewritten for cJSON. Each rewrite keeps its length, so a fault's offset holds for both. */
#include "data/records/json_python.h"

#include <ctype.h>

enum { ESCAPE_SIZE = 6, NAN_DIGIT = 0, NUMBER_DIGIT = 1 };

/* Returns the value of an escape such as \u00e9, or -1 if it is not one. */
static long escape_value(const char *at)
{
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    long value = 0;
    for (int i = 2; i < ESCAPE_SIZE; i++) {
        int digit = (unsigned char)at[i];
        if (!isxdigit(digit))
            return -1;
        value = 16 * value + (digit <= '9' ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return value;
}

static bool is_surrogate(long value, long first)
{
    return value >= first && value < first + 0x400;
}

/* Returns the escape's size, or 0 if it is not valid. */
static size_t rewrite_escape(PythonJson *json, char *at, int nul)
{
    static const bool is_short[256] = {
        ['"'] = 1, ['\\'] = 1, ['/'] = 1, ['b'] = 1, ['f'] = 1, ['n'] = 1, ['r'] = 1, ['t'] = 1};
    if (is_short[(unsigned char)at[1]])
        return 2;
    long value = escape_value(at);
    if (value < 0)
        return 0;
    if (is_surrogate(value, 0xd800) && is_surrogate(escape_value(at + ESCAPE_SIZE), 0xdc00))
        return 2 * (size_t)ESCAPE_SIZE;
    if (is_surrogate(value, 0xd800) || is_surrogate(value, 0xdc00))
        memcpy(at, (char[]){'\\', 'u', 'f', 'f', 'f', 'd'}, ESCAPE_SIZE);
    if (value == 0) {
        at[ESCAPE_SIZE - 1] = (char)('0' + nul);
        json->has_nuls = true;
    }
    return ESCAPE_SIZE;
}

/* Returns the size of the number that starts here, or 0. */
static size_t number_size(char *at)
{
    char *digits = at + (*at == '-'), *end = at;
    if (strncmp(at, "NaN", strlen("NaN")) == 0)
        return strlen("NaN");
    if (strncmp(digits, "Infinity", strlen("Infinity")) == 0)
        return (size_t)(digits - at) + strlen("Infinity");
    if (isdigit((unsigned char)digits[0]) && tolower((unsigned char)digits[1]) != 'x')
        (void)strtod(at, &end);
    return (size_t)(end - at);
}

/* Returns how many bytes to move on. */
static size_t rewrite_number(char *at)
{
    size_t size = number_size(at);
    if (!size)
        return 1;
    int digit = *at == 'N' ? NAN_DIGIT : NUMBER_DIGIT;
    memset(at, ' ', size);
    at[0] = (char)('0' + digit);
    return size;
}

/* Returns where it stopped: at a NUL, or at an escape that is not valid. */
static char *rewrite(PythonJson *json, char *at, int nul)
{
    for (bool in_string = false;;) {
        at += strcspn(at, in_string ? "\"\\" : "\"-0123456789IN");
        size_t size = 0;
        if (*at == '"') {
            in_string = !in_string;
            size = 1;
        } else if (*at) {
            size = in_string ? rewrite_escape(json, at, nul) : rewrite_number(at);
        }
        if (!size)
            return at;
        at += size;
    }
}

bool python_json_parse(PythonJson *json, const char *text, size_t size, int nul, Error *error)
{
    *json = (PythonJson){0};
    AUTO_FREE char *copy = memcpy(reallocate(NULL, size + 1, 1), text, size + 1);
    const char *stop = rewrite(json, copy, nul);
    json->fault_offset = (size_t)(stop - copy);
    if (*stop)
        return refusal(error, "not an escape of JSON; write a backslash as \\\\, and give \\u four hex digits");
    if (json->fault_offset < size)
        return refusal(error, "a NUL byte, so this is not JSON in UTF-8; if it is UTF-16, set data.encoding");
    json->value = cJSON_ParseWithLengthOpts(copy, size + 1, &stop, true);
    if (json->value)
        return true;
    json->fault_offset = (size_t)(stop - copy);
    return refusal(error, "not valid JSON at or just before here; it needs double quotes, \\\" for a quote in a string "
                          "and closed brackets, and allows no comments and no comma after a last item");
}

bool python_json_is_nan(const cJSON *value)
{
    return cJSON_IsNumber(value) && value->valueint == NAN_DIGIT;
}
