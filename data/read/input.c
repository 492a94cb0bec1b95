#include "data/read/input.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"

enum { BLOCK_ROOM = 2 * INPUT_READ_SIZE + INPUT_SHORT_LINE };

static bool read_raw(Input *input, Error *error)
{
    int wanted = INPUT_READ_SIZE - (int)input->raw_size, status;
    int got = gzread(input->file, input->raw + input->raw_size, (unsigned)wanted);
    gzerror(input->file, &status); /* gzread alone does not report a file that was cut short */
    if (status == Z_ERRNO)
        return failure(error, "%s: %s", input->name, strerror(errno));
    if (status != Z_OK || got < 0)
        return refusal(error, "%s: this gzip file is %s; copy or compress it again", input->name,
                       status == Z_BUF_ERROR ? "cut short" : "damaged");
    input->raw_size += (size_t)got;
    input->ended = got < wanted;
    return true;
}

static void drop_raw(Input *input, size_t size)
{
    input->raw_size -= size;
    memmove(input->raw, input->raw + size, input->raw_size);
}

/* Returns where to end a block: after a newline near the end, or else before an unfinished CRLF or character. */
static size_t block_end(const char *text, size_t size)
{
    for (size_t end = size; end + INPUT_SHORT_LINE >= size && end; end--)
        if (text[end - 1] == '\n')
            return end;
    return size - (text[size - 1] == '\r' ? 1 : utf8_unfinished_size(text, size));
}

/* Converts the raw bytes, and decides where the block ends. */
static bool make_block(Input *input, Error *error)
{
    Conversion done;
    if (!encoding_convert(input->encoding, input->raw, input->raw_size, input->block + input->filled, &done, error)) {
        error_prepend(error, "%s: ", input->name);
        return false;
    }
    input->filled += done.made;
    drop_raw(input, done.used);
    if (input->raw_size > (input->ended ? 0 : 3))
        return refusal(error, "%s: line %" PRIu64 ": not valid %s; save the file as UTF-8", input->name,
                       input_line_at(input, input->filled), input->encoding.name);
    input->size = input->ended ? input->filled : block_end(input->block, input->filled);
    return true;
}

bool input_open(Input *input, const char *path, const char *name, Error *error)
{
    *input = (Input){.name = name, .line = 1, .file = gzopen(path, "rbe")};
    if (!input->file)
        return refusal(error, "%s: %s", name, strerror(errno));
    gzbuffer(input->file, INPUT_READ_SIZE / 4);
    input->raw = reallocate(NULL, INPUT_READ_SIZE, 1);
    input->block = reallocate(NULL, BLOCK_ROOM, 1);
    if (!read_raw(input, error))
        return false;
    input->encoding = encoding_of(input->raw, input->raw_size);
    drop_raw(input, input->encoding.mark_size);
    return make_block(input, error);
}

bool input_next(Input *input, Error *error)
{
    input->line = input_line_at(input, input->size);
    input->filled -= input->size;
    memmove(input->block, input->block + input->size, input->filled);
    input->size = 0;
    if (input->ended)
        return true;
    return read_raw(input, error) && make_block(input, error);
}

void input_close(Input *input)
{
    gzclose(input->file); /* takes NULL */
    free(input->raw);
    free(input->block);
}

uint64_t input_line_at(const Input *input, size_t offset)
{
    uint32_t newlines = 0;
    for (size_t i = 0; i < offset; i++)
        newlines += input->block[i] == '\n';
    return input->line + newlines;
}

uint64_t input_progress(const Input *input)
{
    return (uint64_t)gzoffset(input->file);
}
