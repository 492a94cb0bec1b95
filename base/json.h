/* Strict and exact JSON on top of cJSON. Use json_parse and json_print in place of cJSON's own functions: these keep
 * every digit of a number, 64-bit integers included. The caller frees trees with cJSON_Delete, and text with free. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/memory.h"

/* Refuses invalid JSON, duplicate keys, trailing text, numbers past a double's range, NUL (raw or escaped), and more
 * than 2^21 values. The message begins with the line and column; the caller prepends the file's name. */
cJSON *json_parse(const char *text, size_t size, Error *error);

/* Parses a file of at most 4 MiB in UTF-8, UTF-16 or UTF-32. The message begins with the path. */
cJSON *json_read_file(const char *path, Error *error);

typedef enum { JSON_ONE_LINE, JSON_INDENTED } JsonStyle;

char *json_print(const cJSON *value, JsonStyle style); /* no newline at the end; NaN and infinities become null */
bool json_write_file(const char *path, const cJSON *value, Error *error); /* indented, and atomically */

typedef struct {
    char text[32];
} NumberText;

/* Prints 15, 16 or 17 significant digits: the fewest that read back as the same double. */
NumberText number_text(double value);

cJSON *json_create_integer(int64_t value);
void json_add_integer(cJSON *object, const char *key, int64_t value);

/* These look up a key, case-sensitively. `object` may be NULL. */
cJSON *json_member(const cJSON *object, const char *key);
const char *json_text(const cJSON *object, const char *key); /* NULL unless it is a string */
double json_number(const cJSON *object, const char *key);    /* NaN unless it is a number */

/* These return false unless the value is an exact integer in the type's range, such as 100, 1e2, 100.0 or "100". */
bool json_to_uint64(const cJSON *value, uint64_t *result);
bool json_to_int64(const cJSON *value, int64_t *result);

#define AUTO_JSON AUTO(delete_json_variable)

static inline void delete_json_variable(cJSON **value)
{
    cJSON_Delete(*value);
}
