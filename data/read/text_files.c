#include "data/read/text_files.h"

#include <errno.h>

#include "base/memory.h"
#include "data/read/binary.h"
#include "data/read/file_names.h"
#include "data/read/staging.h"
#include "data/records/csv_start.h"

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
    bool is_forced = files->options.format != READ_AUTO && format != format_by_name(input->name);
    files->items[files->count++] = (TextFile){TAKE(read_path), copy_text(input->name), format, status, is_forced};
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
        bool is_tsv = file->format == READ_CSV && is_named_as_tsv(file->name);
        AUTO_FREE char *how =
            format_text("%s %d %d %s\n%s", digest.hex, file->format, is_tsv, given_or(options->encoding, ""),
                        file->format == READ_TEXT ? "" : options->field);
        hasher_add(hasher, how, strlen(how) + 1);
    }
    return true;
}
