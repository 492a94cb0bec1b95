/* Reads a file as blocks of UTF-8. It decompresses the file, and converts it from another encoding. No block ends
 * inside a character or a CRLF. */
#pragma once

#include <stdint.h>

#include "base/encoding.h"
#include "data/unpack/unpacker.h"

/* How many bytes are read for a block, before conversion. The fuzzers set it lower, to reach a block's end. */
#ifndef INPUT_READ_SIZE
#define INPUT_READ_SIZE (1 << 17)
#endif

typedef struct Input Input;

/* Any of these may be NULL. */
typedef struct {
    const char *encoding; /* iconv's name for it; a byte-order mark wins. With neither, the bytes are not checked */
    /* Sees each block that is not empty, before the reader does. If it returns false, the read fails. */
    bool (*on_block)(void *context, const Input *input, Error *error);
    void *context;
} InputOptions;

/* It must not be moved while it is open. */
struct Input {
    const char *name; /* for messages */
    char *block;
    size_t size;       /* of the block; 0 at the end of the file */
    uint64_t line;     /* on which the block starts, from 1 */
    bool is_archive;   /* a zip or a tar, which is for extract_archive; its blocks are not converted */
    bool is_malformed; /* the refusal was for bytes that are not in the encoding, as any binary file may have */

    InputOptions options;
    Unpacker file;
    Encoding encoding;
    iconv_t converter; /* NULL if the bytes are only copied */
    char *raw;         /* bytes that are read, and not yet in `block` */
    size_t raw_size;
    size_t filled; /* the bytes in `block`: `size`, plus those kept for the next block */
    bool raw_ended, ended;
    bool may_be_utf8; /* a single-byte encoding is named, and all bytes so far were ASCII */
};

/* It also reads the first block. */
bool input_open(Input *input, const char *path, const char *name, InputOptions options, Error *error);

bool input_next(Input *input, Error *error); /* reads the next block */
void input_close(Input *input);              /* call it after a failed open too */

uint64_t input_line_at(const Input *input, size_t offset); /* the line number of a byte in the block */
uint64_t input_progress(const Input *input);               /* how many bytes of the stored file have been read */
