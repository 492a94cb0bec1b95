/* Parses what Python's json module writes, which is more than cJSON reads: NaN, Infinity, numbers of any length, lone
 * surrogates and \u0000. */
#pragma once

#include "base/json.h"

typedef struct {
    cJSON *value;
    bool has_nuls;
    size_t fault_offset; /* after a refusal */
} PythonJson;

/* `text` has a NUL after it. Numbers lose their values, and a lone surrogate becomes U+FFFD. cJSON's strings end at a
 * NUL, so \u0000 becomes the byte `nul`, from 1 to 9. The caller frees `value`. */
bool python_json_parse(PythonJson *json, const char *text, size_t size, int nul, Error *error);

bool python_json_is_nan(const cJSON *value);
