#include "data/read/text_files.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/system.h"
#include "data/read/binary.h"

enum { FOLDER_DEPTH_MAX = 100 };

/* Adds the file if it is text, and otherwise sets *binary to what it is. */
static bool add_if_text(TextFiles *files, const char *path, const char *name, const char **binary, Error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return refusal(error, "%s: %s", name, strerror(errno));
    AUTO(input_close) Input input = {0};
    if (!input_open(&input, path, name, error))
        return false;
    *binary = binary_kind(input.block, input.size);
    if (*binary)
        return true;
    const TextFormat *format = text_format_of(path, &input, files->field);
    if (files->count == files->room) {
        files->room = 2 * files->room + 1;
        files->items = reallocate(files->items, files->room, sizeof *files->items);
    }
    files->items[files->count++] = (TextFile){copy_text(path), copy_text(name), format, status};
    return true;
}

bool text_files_add(TextFiles *files, const char *path, const char *name, Error *error)
{
    const char *binary;
    if (!add_if_text(files, path, name, &binary, error))
        return false;
    if (binary)
        return refusal(error, "%s: this is %s, not text; unpack it, or save its text as UTF-8", name, binary);
    return true;
}

/* The folders that lead to the one being read, so that a link back to one of them is not followed. */
typedef struct Ancestor {
    const struct Ancestor *parent;
    struct stat status;
} Ancestor;

static bool add_entry(TextFiles *files, const char *path, const Ancestor *parent, Error *error);

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_entries(TextFiles *files, const char *folder, const Ancestor *self, Error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, compare_names);
    if (count < 0)
        return refusal(error, "%s: %s", folder, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] == '.') {
            files->hidden_count += strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
        } else if (ok) {
            AUTO_FREE char *path = path_join(folder, name);
            ok = add_entry(files, path, self, error);
        }
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

static bool add_entry(TextFiles *files, const char *path, const Ancestor *parent, Error *error)
{
    Ancestor self = {.parent = parent};
    bool found = stat(path, &self.status) == 0;
    if (!found && errno != ENOENT && errno != ELOOP)
        return refusal(error, "%s: %s", path, strerror(errno));
    if (!found || !S_ISDIR(self.status.st_mode)) {
        const char *binary = "a broken link, a pipe or a device";
        if (found && S_ISREG(self.status.st_mode) && !add_if_text(files, path, path, &binary, error))
            return false;
        files->binary_count += binary != NULL;
        return true;
    }
    int depth = 0;
    for (const Ancestor *above = parent; above; above = above->parent, depth++)
        if (above->status.st_dev == self.status.st_dev && above->status.st_ino == self.status.st_ino)
            return true;
    if (depth > FOLDER_DEPTH_MAX)
        return refusal(error, "%s: folders are nested deeper than the limit of %d", path, FOLDER_DEPTH_MAX);
    return add_entries(files, path, &self, error);
}

bool text_files_add_folder(TextFiles *files, const char *path, Error *error)
{
    return add_entry(files, path, NULL, error);
}

void text_files_destroy(TextFiles *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i].path);
        free(files->items[i].name);
    }
    free(files->items);
    *files = (TextFiles){0};
}

bool text_files_hash(const TextFiles *files, Hasher *hasher, Error *error)
{
    for (const TextFile *file = files->items; file < files->items + files->count; file++) {
        Digest digest;
        if (!digest_of_file(file->path, &digest, error))
            return false;
        const char *field = file->format->has_fields ? files->field : "", *tag = file->format->cache_tag;
        hasher_add(hasher, digest.hex, sizeof digest.hex);
        if (tag)
            hasher_add(hasher, tag, strlen(tag) + 1);
        hasher_add(hasher, field, strlen(field) + 1);
    }
    return true;
}

typedef struct {
    TextFiles *files;
    Documents documents;
    const char *task;
    double done, total; /* progress, in bytes of the stored files */
} TextReader;

static void record_oddity(TextFiles *files, Oddity oddity, const TextFile *file, uint64_t line)
{
    if (line && !files->oddities[oddity].line)
        files->oddities[oddity] = (TextPlace){(uint64_t)(file - files->items), line};
}

/* Only the first odd byte of a source is recorded, of either kind. */
static bool has_odd_byte(const TextFiles *files)
{
    return files->oddities[ODDITY_NUL].line || files->oddities[ODDITY_NOT_UTF8].line;
}

static void find_odd_byte(TextFiles *files, const TextFile *file, const Input *input)
{
    size_t valid = utf8_valid_size(input->block, input->size);
    const char *nul = memchr(input->block, '\0', valid);
    if (nul)
        record_oddity(files, ODDITY_NUL, file, input_line_at(input, (size_t)(nul - input->block)));
    else if (valid < input->size)
        record_oddity(files, ODDITY_NOT_UTF8, file, input_line_at(input, valid));
}

static bool stream_block(TextReader *reader, const TextFile *file, const Input *input, Parsing *parsing, Error *error)
{
    TextFiles *files = reader->files;
    report_progress(files->reporter, reader->task, reader->done + (double)input_progress(input), reader->total);
    if (!has_odd_byte(files))
        find_odd_byte(files, file, input);
    return file->format->add(parsing, input, error);
}

static bool check_unchanged(const TextFile *file, Error *error)
{
    struct stat now;
    if (stat(file->path, &now) == 0 && now.st_size == file->status.st_size &&
        system_same_modification_time(&now, &file->status))
        return true;
    return failure(error, "%s: changed while it was being read; try again once it is written", file->name);
}

static bool stream_blocks(TextReader *reader, const TextFile *file, Parsing *parsing, Error *error)
{
    AUTO(input_close) Input input = {0};
    if (!input_open(&input, file->path, file->name, error))
        return false;
    while (input.size)
        if (!stream_block(reader, file, &input, parsing, error) || !input_next(&input, error))
            return false;
    return file->format->end(parsing, error);
}

static bool stream_file(TextReader *reader, const TextFile *file, Error *error)
{
    Parsing parsing = {.name = file->name, .field = reader->files->field, .documents = &reader->documents};
    bool ok = stream_blocks(reader, file, &parsing, error);
    free(parsing.held);
    if (!has_odd_byte(reader->files))
        record_oddity(reader->files, ODDITY_NUL, file, parsing.nul_line);
    record_oddity(reader->files, ODDITY_SEPARATOR, file, parsing.separator_line);
    reader->done += (double)file->status.st_size;
    return ok && check_unchanged(file, error);
}

bool text_files_stream(TextFiles *files, Sink *sink, const char *task, uint64_t *document_count, Error *error)
{
    TextReader reader = {.files = files, .documents = {.next = sink}, .task = task, .total = 1};
    for (size_t i = 0; i < files->count; i++)
        reader.total += (double)files->items[i].status.st_size;
    bool ok = true;
    for (size_t i = 0; ok && i < files->count; i++)
        ok = stream_file(&reader, &files->items[i], error);
    report_progress(files->reporter, task, reader.total, reader.total); /* ends the task, also after a failure */
    files->were_read = ok;
    *document_count = reader.documents.count;
    return ok;
}

static void warn_of_unparsed_json(const TextFiles *files)
{
    for (const TextFile *file = files->items; file < files->items + files->count; file++)
        if (has_extension(file->path, ".json") && !file->format->has_fields) {
            report_warning(files->reporter, "json_read_as_text",
                           "%s: read as plain text, since its first line is no object with a \"%s\" string", file->name,
                           files->field);
            return;
        }
}

#define KEPT ", kept as it is, like any that follow; if the file has another encoding, save it as UTF-8"

void text_files_warn(const TextFiles *files)
{
    static const struct {
        const char *code, *message;
    } warnings[ODDITIES] = {
        {"nul_byte", "a NUL byte" KEPT},
        {"invalid_utf8", "a byte that is not valid UTF-8" KEPT},
        {"stray_separator", DOCUMENT_SEPARATOR " is read as text; to end a document it must be alone on its line"},
    };
    warn_of_unparsed_json(files);
    for (Oddity oddity = 0; oddity < ODDITIES; oddity++) {
        TextPlace place = files->oddities[oddity];
        if (place.line && place.file < files->count)
            report_warning(files->reporter, warnings[oddity].code, "%s: line %" PRIu64 ": %s",
                           files->items[place.file].name, place.line, warnings[oddity].message);
    }
}
