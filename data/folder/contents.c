#include "data/folder/contents.h"

#include "base/memory.h"
#include "data/read/binary.h"
#include "data/read/file_names.h"

/* A binary file may fail to convert before its first NUL. */
static bool failed_as_binary(const Input *input)
{
    if (!input->is_malformed)
        return false;
    return memchr(input->block, '\0', input->filled) ||
           (!input->encoding.mark_size && memchr(input->raw, '\0', input->raw_size));
}

static bool find_nul(Input *input, bool *has_nul, Error *error)
{
    while (!(*has_nul = memchr(input->block, '\0', input->size) != NULL) && input->size)
        if (!input_next(input, error))
            return *has_nul = failed_as_binary(input);
    return true;
}

static bool stop_reading(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    return false;
}

static bool block_names_field(const Input *input, const Records *records)
{
    AUTO_FREE char *key = format_text("\"%s\":", records->field);
    return memmem(input->block, input->size, key, strlen(key)) != NULL;
}

/* For a reader that refused before the first text. A .json that is broken in its middle is often a config with
 * comments, unless it names the field. One that is broken at its end was cut. */
static bool is_damage(const TextFile *file, const Input *input, const Records *records)
{
    if (file->format != READ_JSON)
        return records_saw_wanted_field(records) || (file->format == READ_PARQUET && !records->fields);
    if (is_named_as_shard(file->name))
        return !records->fields || records_saw_wanted_field(records) || input->size;
    if (!input->size)
        return !records->skipped;
    return records->fields ? records->skipped && records_saw_wanted_field(records) : block_names_field(input, records);
}

/* Reads up to the first text. */
static bool find_field(const TextFiles *files, const TextFile *file, Contents *contents, Error *error)
{
    Documents documents = {.next = &(Sink){stop_reading}};
    AUTO(records_destroy) Records records = {file->name, files->options.field, &documents};
    AUTO(input_close) Input input = {0};
    InputOptions options = {files->options.encoding};
    if (file->format != READ_PARQUET && !input_open(&input, file->path, file->name, options, error))
        return false;
    bool succeeded = read_documents(file, &input, &records, error);
    if (records.taken)
        return true;
    *contents = HOLDS_NO_FIELD;
    if (succeeded) /* with no text taken */
        error_set(error, ERROR_REFUSED, "%s: empty, with no records in it; export or download it again", file->name);
    return succeeded || (error->kind == ERROR_REFUSED && !is_damage(file, &input, &records));
}

static bool judge(const TextFiles *files, const TextFile *file, Input *input, Contents *contents, Error *error)
{
    *contents = HOLDS_TEXT;
    bool ok = file->format == READ_TEXT || find_field(files, file, contents, error);
    /* JSON's reader refuses a NUL, so shards need not be unpacked once more to look for one. */
    bool is_json_shard = file->format == READ_JSON && is_named_as_shard(file->name);
    if (file->format == READ_PARQUET || (is_json_shard && ok && *contents == HOLDS_TEXT))
        return ok;
    bool has_nul;
    if (!find_nul(input, &has_nul, error))
        return false;
    if (has_nul)
        *contents = HOLDS_BINARY;
    return ok || has_nul;
}

bool take_if_text(TextFiles *files, const Entry *entry, Contents *contents, Error *error)
{
    *contents = HOLDS_BINARY;
    if (!entry->path)
        return true;
    AUTO(input_close) Input input = {0};
    ReadFormat format;
    if (!open_and_choose_format(&input, entry->path, entry->name, &files->options, &format, error))
        return failed_as_binary(&input);
    if (!check_is_no_pointer(&input, error))
        return is_named_as_media(entry->name);
    if (input.is_archive || is_pdf(&input))
        return true;
    if (!text_files_push(files, entry->path, &input, format, error) ||
        !judge(files, &files->items[files->count - 1], &input, contents, error))
        return false;
    if (*contents != HOLDS_TEXT)
        text_files_pop(files);
    return true;
}
