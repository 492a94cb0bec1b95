#include "data/store/token_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "HTOK files are read and written as they lie in memory");

typedef struct {
    char magic[4];
    uint32_t version, count;
} HtokHeader;

static const HtokHeader EMPTY_HEADER = {{'H', 'T', 'O', 'K'}, 1, 0};

enum { BLOCK_TOKENS = 1 << 15 };

/* Fails with errno 0 at the end of the file. */
static bool read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t got = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool is_token_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    char start[8] = {0};
    bool found = read(descriptor, start, sizeof start) >= 4 && memcmp(start, EMPTY_HEADER.magic, 4) == 0;
    close(descriptor);
    return found && start[7] == 0; /* the version's top byte, which tells it from text that starts with "HTOK" */
}

static bool read_header(TokenFile *file, HtokHeader *header, Error *error)
{
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        !read_at(file->descriptor, header->magic, 4, 0) || memcmp(header->magic, EMPTY_HEADER.magic, 4) != 0)
        return refusal(error, "%s: not an HTOK token file; `hslm data encode` makes one from text", file->name);
    uint64_t size = (uint64_t)status.st_size;
    if (!read_at(file->descriptor, header, sizeof *header, 0))
        return refusal(error, "%s: has %" PRIu64 " bytes, but an HTOK header alone takes %zu; encode the text again",
                       file->name, size, sizeof *header);
    if (header->version != EMPTY_HEADER.version)
        return refusal(error, "%s: HTOK version %u, but this hslm reads version %u; upgrade, or encode the text again",
                       file->name, header->version, EMPTY_HEADER.version);
    file->count = header->count;
    uint64_t expected = sizeof *header + file->count * sizeof(Token);
    return size == expected || refusal(error,
                                       "%s: its header counts %" PRIu64 " tokens, which take %" PRIu64
                                       " bytes, but the file has %" PRIu64 "; copy it again, or encode the text again",
                                       file->name, file->count, expected, size);
}

typedef struct {
    Sink sink;
    TokenFile *file;
    Hasher hasher;
    size_t vocab;
    uint64_t seen;
} TokenScan;

static bool check_tokens(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    TokenScan *check = (TokenScan *)sink;
    Token largest = 0;
    uint32_t documents = 0;
    for (size_t i = 0; i < count; i++) {
        largest = tokens[i] > largest ? tokens[i] : largest;
        documents += tokens[i] == TOKEN_EOS;
    }
    for (size_t i = 0; largest >= check->vocab && i < count; i++)
        if (tokens[i] >= check->vocab)
            return refusal(error, "%s: token %" PRIu64 " has id %u, but the vocabulary has only %zu ids",
                           check->file->name, check->seen + i, tokens[i], check->vocab);
    if (largest >= check->file->vocab)
        check->file->vocab = (size_t)largest + 1;
    check->file->documents += documents;
    check->seen += count;
    hasher_add(&check->hasher, tokens, count * sizeof *tokens);
    return true;
}

static bool check_file(TokenFile *file, size_t vocab, Error *error)
{
    HtokHeader header;
    if (!read_header(file, &header, error))
        return false;
    TokenScan check = {.sink = {check_tokens}, .file = file, .hasher = hasher_start(), .vocab = vocab};
    hasher_add(&check.hasher, &header, sizeof header);
    bool ok = token_file_stream(file, &check.sink, error);
    file->digest = hasher_finish(&check.hasher);
    return ok;
}

bool token_file_open(TokenFile *file, const char *path, size_t vocab, Error *error)
{
    *file = (TokenFile){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)}; /* a pipe must not hang */
    if (file->descriptor < 0)
        return refusal(error, "%s: %s", path, strerror(errno));
    file->name = copy_text(path);
    if (check_file(file, vocab, error))
        return true;
    token_file_close(file);
    return false;
}

void token_file_close(TokenFile *file)
{
    if (file->name)
        close(file->descriptor);
    free(file->name);
    *file = (TokenFile){0};
}

bool token_file_read(const TokenFile *file, uint64_t first, size_t count, Token *tokens, Error *error)
{
    if (!read_at(file->descriptor, tokens, count * sizeof *tokens, sizeof(HtokHeader) + first * sizeof *tokens))
        return failure(error, "%s: %s", file->name, errno ? strerror(errno) : "the file was cut short while in use");
    return true;
}

bool token_file_stream(const TokenFile *file, Sink *sink, Error *error)
{
    Token block[BLOCK_TOKENS];
    for (uint64_t first = 0; first < file->count; first += BLOCK_TOKENS) {
        size_t count = file->count - first < BLOCK_TOKENS ? (size_t)(file->count - first) : BLOCK_TOKENS;
        if (!token_file_read(file, first, count, block, error) || !sink->write(sink, block, count, error))
            return false;
    }
    return true;
}

static bool write_tokens(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    TokenWriter *writer = (TokenWriter *)sink;
    writer->count += count;
    if (writer->count > UINT32_MAX)
        return refusal(error, "%s: an HTOK file holds at most %u tokens; use less text, or a larger vocabulary",
                       writer->file.path, UINT32_MAX);
    return !count || fwrite(tokens, sizeof *tokens, count, writer->file.stream) == count ||
           failure(error, "%s: cannot write: %s", writer->file.path, strerror(errno));
}

bool token_writer_open(TokenWriter *writer, const char *path, Error *error)
{
    *writer = (TokenWriter){.sink = {write_tokens}};
    if (!atomic_file_open(&writer->file, path, error))
        return false;
    fwrite(&EMPTY_HEADER, sizeof EMPTY_HEADER, 1, writer->file.stream);
    return true;
}

bool token_writer_commit(TokenWriter *writer, Error *error)
{
    HtokHeader header = EMPTY_HEADER;
    header.count = (uint32_t)writer->count;
    if (fseek(writer->file.stream, 0, SEEK_SET) != 0) {
        error_set(error, ERROR_FAILED, "%s: cannot write: %s", writer->file.path, strerror(errno));
        token_writer_abandon(writer);
        return false;
    }
    fwrite(&header, sizeof header, 1, writer->file.stream);
    return atomic_file_commit(&writer->file, error);
}

void token_writer_abandon(TokenWriter *writer)
{
    atomic_file_abandon(&writer->file);
}
