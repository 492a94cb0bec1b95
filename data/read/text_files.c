#include "data/read/text_files.h"

#include <errno.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/os/system.h"
#include "data/read/binary.h"

static const char *given_or(const char *text, const char *otherwise)
{
    return text && text[0] ? text : otherwise;
}

TextFiles text_files_create(ReadOptions options, Cache *cache)
{
    options.field = given_or(options.field, "text");
    options.encoding = given_or(options.encoding, NULL);
    options.include = given_or(options.include, NULL);
    options.exclude = given_or(options.exclude, NULL);
    return (TextFiles){options, cache};
}

void text_files_pop(TextFiles *files)
{
    TextFile *file = &files->items[--files->count];
    free(file->path);
    free(file->name);
}

void text_files_destroy(TextFiles *files)
{
    while (files->count)
        text_files_pop(files);
    free(files->items);
    *files = (TextFiles){0};
}

static bool decompress(const char *from, const char *name, const char *to, Error *error)
{
    AUTO(unpacker_close) Unpacker unpacker = {0};
    AUTO(atomic_file_abandon) AtomicFile file = {0};
    if (!unpacker_open(&unpacker, from, name, error) || !atomic_file_open(&file, to, error))
        return false;
    char bytes[1 << 14];
    for (size_t got = sizeof bytes; got == sizeof bytes; fwrite(bytes, 1, got, file.stream))
        if (!unpacker_read(&unpacker, bytes, sizeof bytes, &got, error))
            return false;
    return atomic_file_commit(&file, error);
}

/* Parquet is read from its end, so a compressed one is first written out. */
static char *path_to_read(Cache *cache, const char *path, const Input *input, ReadFormat format, Error *error)
{
    if (format != READ_PARQUET || input->file.compression == PACKING_NONE)
        return copy_text(path);
    AUTO_FREE char *name = format_text("%.32s.parquet", digest_of_bytes(path, strlen(path)).hex);
    AUTO_FREE char *plain = cache_find(&(Cache){.scratch = cache->scratch}, name);
    if (plain)
        return TAKE(plain);
    plain = cache_scratch(cache, name, error);
    return plain && decompress(path, input->name, plain, error) ? TAKE(plain) : NULL;
}

bool text_files_push(TextFiles *files, const char *path, const Input *input, ReadFormat format, Error *error)
{
    AUTO_FREE char *read_path = path_to_read(files->cache, path, input, format, error);
    struct stat status;
    if (!read_path)
        return false;
    if (stat(read_path, &status) != 0)
        return refusal(error, "%s: %s", input->name, strerror(errno));
    if (files->count == files->room) {
        files->room = 2 * files->room + 1;
        files->items = reallocate(files->items, files->room, sizeof *files->items);
    }
    files->items[files->count++] = (TextFile){TAKE(read_path), copy_text(input->name), format, status};
    return true;
}

bool text_files_add(TextFiles *files, const char *path, const char *name, Error *error)
{
    AUTO(input_close) Input input = {0};
    ReadFormat format;
    if (!open_and_choose_format(&input, path, name, &files->options, &format, error) ||
        !check_is_no_pointer(&input, error))
        return false;
    bool may_be_binary = format == READ_PARQUET || files->options.format == READ_TEXT;
    return (may_be_binary || check_is_text(&input, error)) && text_files_push(files, path, &input, format, error);
}

bool text_files_hash(const TextFiles *files, Hasher *hasher, Error *error)
{
    const ReadOptions *options = &files->options;
    for (const TextFile *file = files->items; file < files->items + files->count; file++) {
        Digest digest;
        if (!digest_of_file(file->path, &digest, error))
            return false;
        bool is_tsv =
            file->format == READ_CSV && strcasestr(file->name, ".tsv"); /* it decides a lone column's delimiter */
        AUTO_FREE char *how =
            format_text("%s %d %d %s\n%s", digest.hex, file->format, is_tsv, given_or(options->encoding, ""),
                        file->format == READ_TEXT ? "" : options->field);
        hasher_add(hasher, how, strlen(how) + 1);
    }
    return true;
}

typedef struct {
    TextFiles *files;
    size_t index; /* of the file that is being read */
    Documents documents;
    const char *task;
    double done, total; /* progress, in bytes of the stored files */
} TextReader;

static void record_line(const TextReader *reader, Oddity oddity, uint64_t line)
{
    Sighting *found = reader->files->oddities;
    if (line && !found[oddity].number && !found[ODDITY_NOT_UTF8].number) /* a wrong encoding explains later NULs */
        found[oddity] = (Sighting){reader->index, line};
}

static void record_skipped(const TextReader *reader, uint64_t count)
{
    Sighting *found = &reader->files->oddities[ODDITY_SKIPPED_RECORDS];
    if (count && !found->number)
        found->file = reader->index;
    found->number += count;
}

static bool watch_block(void *context, const Input *input, Error *error)
{
    const TextReader *reader = context;
    const TextFiles *files = reader->files;
    report_progress(files->cache->reporter, reader->task, reader->done + (double)input_progress(input), reader->total);
    if (files->oddities[ODDITY_NOT_UTF8].number)
        return true;
    size_t valid = utf8_valid_size(input->block, input->size);
    const char *nul = memchr(input->block, '\0', valid);
    if (nul)
        record_line(reader, ODDITY_NUL, input_line_at(input, (size_t)(nul - input->block)));
    if (valid < input->size)
        record_line(reader, ODDITY_NOT_UTF8, input_line_at(input, valid));
    return true;
}

static bool check_unchanged(const TextFile *file, Error *error)
{
    struct stat now;
    if (stat(file->path, &now) == 0 && now.st_size == file->status.st_size &&
        system_same_modification_time(&now, &file->status))
        return true;
    return failure(error, "%s: changed while it was being read; try again once it is written", file->name);
}

static bool stream_file(TextReader *reader, Error *error)
{
    const TextFiles *files = reader->files;
    const TextFile *file = &files->items[reader->index];
    InputOptions options = {files->options.encoding, watch_block, reader};
    AUTO(input_close) Input input = {0};
    AUTO(records_destroy) Records records = {file->name, files->options.field, &reader->documents};
    report_progress(files->cache->reporter, reader->task, reader->done, reader->total);
    if (file->format != READ_PARQUET && !input_open(&input, file->path, file->name, options, error))
        return false;
    if (!read_documents(file, &input, &records, error))
        return false;
    record_line(reader, ODDITY_NUL, records.first_nul_line);
    record_skipped(reader, records.skipped);
    reader->done += (double)file->status.st_size;
    return check_unchanged(file, error);
}

bool text_files_stream(TextFiles *files, Sink *sink, const char *task, uint64_t *document_count, Error *error)
{
    TextReader reader = {.files = files, .documents = {.next = sink}, .task = task, .total = 1};
    for (size_t i = 0; i < files->count; i++)
        reader.total += (double)files->items[i].status.st_size;
    memset(files->oddities, 0, sizeof files->oddities);
    bool ok = true;
    for (; ok && reader.index < files->count; reader.index++)
        ok = stream_file(&reader, error);
    report_progress(files->cache->reporter, task, reader.total, reader.total); /* ends the task, also after a failure */
    files->were_read = ok;
    *document_count = reader.documents.count;
    return ok;
}

static const char *name_of_file_with(const TextFiles *files, Oddity oddity)
{
    Sighting found = files->oddities[oddity];
    return found.number && found.file < files->count ? files->items[found.file].name : NULL;
}

static void warn_of_byte(const TextFiles *files, Oddity oddity, const char *code, const char *byte, const char *example)
{
    const char *name = name_of_file_with(files, oddity);
    if (name)
        report_warning(files->cache->reporter, code,
                       "%s: line %" PRIu64 ": %s, kept as it is, like any that follow; if the file has another "
                       "encoding, name it in data.encoding, such as %s",
                       name, files->oddities[oddity].number, byte, example);
}

void text_files_warn(const TextFiles *files)
{
    warn_of_byte(files, ODDITY_NUL, "nul_byte", "a NUL byte", "utf-16le");
    warn_of_byte(files, ODDITY_NOT_UTF8, "invalid_utf8", "a byte that is not valid UTF-8", "cp1252");
    const char *name = name_of_file_with(files, ODDITY_SKIPPED_RECORDS);
    uint64_t count = files->oddities[ODDITY_SKIPPED_RECORDS].number;
    if (name)
        report_warning(files->cache->reporter, "skipped_records",
                       "%s%s: skipped %" PRIu64 " record%s whose \"%s\" is null or missing", name,
                       files->count > 1 && count > 1 ? " and any later files" : "", count, count == 1 ? "" : "s",
                       files->options.field);
}
