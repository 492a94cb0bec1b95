/* Text encodings: converts UTF-16 and UTF-32 to UTF-8, and validates and repairs UTF-8. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *name; /* iconv's name for the encoding, or NULL for UTF-8, which needs no conversion */
    size_t mark_size; /* the bytes of the byte-order mark; 0 if there is none */
} Encoding;

/* Detects UTF-16 and UTF-32 by the byte-order mark in the first four bytes. All other text is taken to be UTF-8. */
Encoding encoding_of(const char *bytes, size_t size);

typedef struct {
    size_t used, made; /* the bytes read and written */
} Conversion;

/* Converts UTF-16 or UTF-32 up to the first malformed or incomplete character, and copies UTF-8. `utf8` needs room for
 * 2 × size bytes. It fails only if the system has no converter, and the error does not name a file. */
bool encoding_convert(Encoding encoding, const char *bytes, size_t size, char *utf8, Conversion *done, Error *error);

/* Returns a whole text as NUL-terminated UTF-8 with no byte-order mark; the caller frees it. Text that is not marked as
 * UTF-16 or UTF-32 is copied unchecked. The error does not name a file, so the caller prepends that. */
char *text_to_utf8(const char *bytes, size_t size, size_t *utf8_size, Error *error);

/* Returns how many leading bytes are whole, well-formed UTF-8 characters; `size` if all are. */
size_t utf8_valid_size(const char *bytes, size_t size);

/* Returns how many trailing bytes, 0 to 3, start a character that more bytes could finish. */
size_t utf8_unfinished_size(const char *bytes, size_t size);

/* Returns a NUL-terminated copy in which `replacement` stands for each malformed byte and each rejected character.
 * `replacement` must not be empty, and `is_rejected` may be NULL. The caller frees the copy. */
char *utf8_sanitize(const char *bytes, size_t size, const char *replacement, bool (*is_rejected)(int32_t code_point));
