/* Text encodings: converts others to UTF-8, and validates and repairs UTF-8. */
#pragma once

#include <iconv.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *name; /* iconv's name for the encoding, or NULL for UTF-8, which needs no conversion */
    size_t mark_size; /* the bytes of the byte-order mark; 0 if there is none */
} Encoding;

/* Detects UTF-16 and UTF-32 by the byte-order mark in the first four bytes. All other text is taken to be UTF-8. */
Encoding encoding_of(const char *bytes, size_t size);

/* Returns a converter from iconv's encoding `name` to UTF-8, for iconv_close. The error does not name a file. */
iconv_t converter_open(const char *name, Error *error);
bool encoding_is_known(const char *name);
bool encoding_is_single_byte(const char *name); /* as CP1252 is */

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
bool is_control(int32_t code_point); /* for `is_rejected` */
