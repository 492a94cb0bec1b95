/* Reads a file as blocks of UTF-8. It unpacks gzip, and converts UTF-16 and UTF-32. */
#pragma once

#include <stdint.h>
#include <zlib.h>

#include "base/encoding.h"

/* No block ends inside a character, a CRLF, or a line of up to INPUT_SHORT_LINE bytes. */
enum { INPUT_SHORT_LINE = 16 };

/* How many bytes are read for a block, before conversion. The fuzzers set it lower, to reach a block's end. */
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
    char *raw;       /* bytes that are read, and not yet in `block` */
    size_t raw_size; /* between calls, at most the start of one UTF-16 or UTF-32 character */
    size_t filled;   /* the bytes in `block`: `size`, plus those kept for the next block */
    bool ended;
} Input;

bool input_open(Input *input, const char *path, const char *name, Error *error); /* also reads the first block */
bool input_next(Input *input, Error *error);                                     /* reads the next block */
void input_close(Input *input);                                                  /* call it after a failed open too */

uint64_t input_line_at(const Input *input, size_t offset); /* the line number of a byte in the block */
uint64_t input_progress(const Input *input);               /* how many bytes of the stored file have been read */
