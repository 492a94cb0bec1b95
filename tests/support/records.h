/* For tests of the readers of records: reads bytes as a file, and spells the documents with | after each. */
#pragma once

#include "tests/support/unit.h"

#include <unistd.h>

#include "data/records/records.h"
#include "data/unpack/input.h"
#include "tests/support/collect.h"

typedef bool RecordReader(Input *input, Records *records, Error *error);

typedef struct {
    bool ok;
    char *text; /* the documents, or the refusal */
    size_t size;
    uint64_t skipped, first_nul_line;
} Reading;

static inline void reading_free(Reading *reading)
{
    free(reading->text);
}

static inline bool read_path(RecordReader *reader, const char *path, Records *records, Error *error)
{
    AUTO(input_close) Input input = {0};
    return input_open(&input, path, records->name, (InputOptions){0}, error) && reader(&input, records, error) &&
           records_check_skipped(records, error);
}

static inline Reading read_records(RecordReader *reader, const char *name, const char *bytes, size_t size)
{
    char path[] = "records-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    Collector collector = {{collect}};
    Documents documents = {.next = &collector.sink};
    AUTO(records_destroy) Records records = {.name = name, .field = "text", .documents = &documents};
    Error error = {0};
    bool ok = read_path(reader, path, &records, &error);
    unlink(path);
    assert_true(ok || error.kind == ERROR_REFUSED);
    char *text = ok ? spell_documents(&collector.tokens) : copy_text(error.message);
    free(collector.tokens.items);
    return (Reading){ok, text, collector.tokens.count, records.skipped, records.first_nul_line};
}

/* A file, and its documents or a part of its refusal. */
typedef struct {
    const char *file, *expected;
    uint64_t skipped;
} RecordCase;

static inline void assert_read(RecordReader *reader, const char *name, const RecordCase *cases, size_t count)
{
    for (const RecordCase *one = cases; one < cases + count; one++) {
        AUTO(reading_free) Reading reading = read_records(reader, name, one->file, strlen(one->file));
        if (!reading.ok || strcmp(reading.text, one->expected) != 0 || reading.skipped != one->skipped)
            fail_msg("%.300s\ngave, with %d skipped: %.300s", one->file, (int)reading.skipped, reading.text);
    }
}

static inline void assert_refused(RecordReader *reader, const char *name, const RecordCase *cases, size_t count)
{
    for (const RecordCase *one = cases; one < cases + count; one++) {
        AUTO(reading_free) Reading reading = read_records(reader, name, one->file, strlen(one->file));
        if (reading.ok || strncmp(reading.text, name, strlen(name)) != 0 || !strstr(reading.text, one->expected))
            fail_msg("%.300s\ngave: %.600s", one->file, reading.text);
    }
}

/* Returns `start`, then `piece` so many times, then `end`. The caller frees it. */
static inline char *repeated(const char *start, const char *piece, size_t count, const char *end)
{
    char *text = allocate(strlen(start) + count * strlen(piece) + strlen(end) + 1, 1), *at = stpcpy(text, start);
    for (size_t i = 0; i < count; i++)
        at = stpcpy(at, piece);
    stpcpy(at, end);
    return text;
}

/* Pads the first text, so that the first block ends at each byte of `rest` in turn. */
static inline void assert_read_across_blocks(RecordReader *reader, const char *start, const char *rest,
                                             const char *expected)
{
    for (size_t cut = 0; cut <= strlen(rest); cut++) {
        size_t letters = INPUT_READ_SIZE - strlen(start) - cut;
        AUTO_FREE char *file = repeated(start, "a", letters, rest), *documents = repeated("", "a", letters, expected);
        assert_read(reader, "file", &(RecordCase){file, documents}, 1);
    }
}
