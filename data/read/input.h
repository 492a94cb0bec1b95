/* A file as blocks of UTF-8, whether it is gzipped, UTF-16, both or neither. */
#pragma once

#include <stdint.h>
#include <zlib.h>

#include "base/encoding.h"

/* No block ends inside a character, a CRLF, or a line of up to INPUT_SHORT_LINE bytes. */
enum { INPUT_SHORT_LINE = 16 };

/* The bytes that go into a block, before they are converted. The fuzzers take fewer, to reach a block's end. */
#ifndef INPUT_READ_SIZE
#define INPUT_READ_SIZE (1 << 17)
#endif

typedef struct {
    const char *name; /* for messages */
    char *block;
    size_t size;   /* of the block; 0 at the end of the file */
    uint64_t line; /* on which the block starts, from 1 */

    gzFile file;
    Encoding encoding;
    char *raw;       /* read, and not yet in `block` */
    size_t raw_size; /* between calls, at most the start of one UTF-16 character */
    size_t filled;   /* the block, and what is held over for the next */
    bool ended;
} Input;

bool input_open(Input *input, const char *path, const char *name, Error *error); /* with its first block */
bool input_next(Input *input, Error *error);
void input_close(Input *input); /* also after a failed open */

uint64_t input_line_at(const Input *input, size_t offset); /* of a byte in the block */
uint64_t input_progress(const Input *input);               /* in bytes of the file as it is stored */
