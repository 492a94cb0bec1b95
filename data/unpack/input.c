#include "data/unpack/input.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"

/* Text that grows by more than this in conversion takes further blocks. */
enum { BLOCK_ROOM = 3 * INPUT_READ_SIZE };

static bool read_raw(Input *input, Error *error)
{
    size_t wanted = INPUT_READ_SIZE - input->raw_size, got;
    if (!unpacker_read(&input->file, input->raw + input->raw_size, wanted, &got, error))
        return false;
    input->raw_size += got;
    input->raw_ended |= got < wanted;
    return true;
}

static void drop_raw(Input *input, size_t size)
{
    input->raw_size -= size;
    memmove(input->raw, input->raw + size, input->raw_size);
}

/* Returns how many trailing bytes may start a CRLF or a character. */
static size_t unfinished_size(const char *text, size_t size)
{
    return size && text[size - 1] == '\r' ? 1 : utf8_unfinished_size(text, size);
}

static bool refuse_bytes(Input *input, Error *error)
{
    input->is_malformed = true;
    return refusal(error, "%s: line %" PRIu64 ": not valid %s, which %s", input->name,
                   input_line_at(input, input->filled), input->encoding.name,
                   input->encoding.mark_size
                       ? "its byte-order mark names, whatever data.encoding says; save it as UTF-8"
                       : "data.encoding names; set that to the file's encoding");
}

/* Moves as many raw bytes to the block as are whole characters, and fit. */
static bool convert_raw(Input *input, Error *error)
{
    char *in = input->raw, *out = input->block + input->filled;
    size_t in_left = input->raw_size, room = BLOCK_ROOM - input->filled;
    int stop = iconv(input->converter, &in, &in_left, &out, &room) == (size_t)-1 ? errno : 0;
    /* Some converters hold back a letter, in case an accent follows. */
    if (!stop && input->raw_ended)
        input->ended = iconv(input->converter, NULL, NULL, &out, &room) != (size_t)-1;
    input->filled = (size_t)(out - input->block);
    drop_raw(input, input->raw_size - in_left);
    bool may_be_finished = stop == EINVAL && !input->raw_ended && in_left < INPUT_READ_SIZE;
    return !stop || stop == E2BIG || may_be_finished || refuse_bytes(input, error);
}

static void copy_raw(Input *input)
{
    memcpy(input->block + input->filled, input->raw, input->raw_size);
    input->filled += input->raw_size;
    input->raw_size = 0;
    input->ended = input->raw_ended;
}

/* A single-byte encoding converts any bytes, and would garble a file that is UTF-8 already. Text in such an encoding
 * is next to never valid UTF-8, so the first read with more than ASCII decides. */
static void keep_if_utf8(Input *input)
{
    size_t size = input->raw_size - (input->raw_ended ? 0 : utf8_unfinished_size(input->raw, input->raw_size));
    unsigned char bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= (unsigned char)input->raw[i];
    input->may_be_utf8 = bits < 0x80;
    if (input->may_be_utf8 || utf8_valid_size(input->raw, size) < size)
        return;
    char *out = input->block + input->filled;
    iconv(input->converter, NULL, NULL, &out, &(size_t){BLOCK_ROOM - input->filled}); /* a letter held back */
    input->filled = (size_t)(out - input->block);
    iconv_close(TAKE(input->converter));
}

/* It loops since raw bytes may give no text, as escape sequences do. */
static bool make_block(Input *input, Error *error)
{
    while (!input->size && !input->ended) {
        if (!read_raw(input, error))
            return false;
        if (input->may_be_utf8)
            keep_if_utf8(input);
        if (!input->converter)
            copy_raw(input);
        else if (!convert_raw(input, error))
            return false;
        input->size = input->filled - (input->ended ? 0 : unfinished_size(input->block, input->filled));
    }
    return true;
}

static void drop_text(Input *input, size_t size)
{
    input->size -= size;
    input->filled -= size;
    memmove(input->block, input->block + size, input->filled);
}

static bool show_block(const Input *input, Error *error)
{
    return !input->size || !input->options.on_block || input->options.on_block(input->options.context, input, error);
}

static bool choose_converter(Input *input, Error *error)
{
    input->encoding = encoding_of(input->raw, input->raw_size);
    drop_raw(input, input->encoding.mark_size);
    if (!input->encoding.mark_size)
        input->encoding.name = input->options.encoding;
    if (!input->encoding.name)
        return true;
    input->may_be_utf8 = encoding_is_single_byte(input->encoding.name);
    input->converter = converter_open(input->encoding.name, error);
    if (!input->converter)
        error_prepend(error, "%s: ", input->name);
    return input->converter != NULL;
}

/* An encoding such as GB18030 has a byte-order mark of its own, which shows only once it is converted. */
static bool drop_converted_mark(Input *input, Error *error)
{
    if (input->converter && !input->encoding.mark_size && input->size >= 3 &&
        memcmp(input->block, "\xef\xbb\xbf", 3) == 0)
        drop_text(input, 3);
    return make_block(input, error);
}

bool input_open(Input *input, const char *path, const char *name, InputOptions options, Error *error)
{
    *input = (Input){.name = name, .line = 1, .options = options};
    if (options.encoding && !encoding_is_known(options.encoding))
        return refusal(error,
                       "data.encoding: \"%s\" is not a known encoding; `iconv --list` names them, such as CP1252",
                       options.encoding);
    if (!unpacker_open(&input->file, path, name, error))
        return false;
    input->is_archive = input->file.archive != PACKING_NONE;
    input->raw = reallocate(NULL, INPUT_READ_SIZE, 1);
    input->block = reallocate(NULL, BLOCK_ROOM, 1);
    if (!read_raw(input, error) || (!input->is_archive && !choose_converter(input, error)))
        return false;
    return make_block(input, error) && drop_converted_mark(input, error) && show_block(input, error);
}

bool input_next(Input *input, Error *error)
{
    input->line = input_line_at(input, input->size);
    drop_text(input, input->size);
    return make_block(input, error) && show_block(input, error);
}

void input_close(Input *input)
{
    unpacker_close(&input->file);
    if (input->converter)
        iconv_close(input->converter);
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
    return input->file.stored;
}
