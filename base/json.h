/* cJSON without its surprises. Read with json_parse and write with json_print, never with cJSON's own: between them a
 * number keeps every digit, 64-bit integers included. The caller frees trees with cJSON_Delete, and text with free. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/memory.h"

/* Also refuses duplicate keys, trailing text, numbers past a double's range, NUL in any spelling, and more than 2^21
 * values. The message begins with the line and column; the caller prepends the file. */
cJSON *json_parse(const char *text, size_t size, Error *error);

/* A file that a person may have saved, of at most 4 MiB. The message begins with the path. */
cJSON *json_read_file(const char *path, Error *error);

typedef enum { JSON_ONE_LINE, JSON_INDENTED } JsonStyle;

char *json_print(const cJSON *value, JsonStyle style); /* no newline at the end; NaN and infinities become null */
bool json_write_file(const char *path, const cJSON *value, Error *error); /* indented, and atomically */

typedef struct {
    char text[32];
} NumberText;

/* The first of 15, 16 and 17 significant digits that reads back as the same double. */
NumberText number_text(double value);

cJSON *json_create_integer(int64_t value);
void json_add_integer(cJSON *object, const char *key, int64_t value);

/* Lookups heed case, and take a NULL object. */
cJSON *json_member(const cJSON *object, const char *key);
const char *json_text(const cJSON *object, const char *key); /* NULL unless it is a string */
double json_number(const cJSON *object, const char *key);    /* NaN unless it is a number */

/* False unless the value is exactly such an integer: 100, 1e2 or 100.0, or the text "100". */
bool json_to_uint64(const cJSON *value, uint64_t *result);
bool json_to_int64(const cJSON *value, int64_t *result);

#define AUTO_JSON AUTO(delete_json_variable)

static inline void delete_json_variable(cJSON **value)
{
    cJSON_Delete(*value);
}
