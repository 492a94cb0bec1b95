#include "data/read/text_files.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/system.h"
#include "data/read/binary.h"
#include "data/read/input.h"
#include "data/read/json_lines.h"

enum { FOLDER_DEPTH_MAX = 100 };

/* Ignores case, and a final ".gz". */
static bool has_extension(const char *path, const char *extension)
{
    size_t end = strlen(path), length = strlen(extension);
    if (end > 3 && strcasecmp(path + end - 3, ".gz") == 0)
        end -= 3;
    return end >= length && strncasecmp(path + end - length, extension, length) == 0;
}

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
    bool is_json_lines = has_extension(path, ".jsonl") || has_extension(path, ".ndjson") ||
                         starts_as_json_lines(input.block, input.size, files->field);
    if (files->count == files->room) {
        files->room = 2 * files->room + 1;
        files->items = reallocate(files->items, files->room, sizeof *files->items);
    }
    files->items[files->count++] = (TextFile){copy_text(path), copy_text(name), is_json_lines, status};
    return true;
}

bool text_files_add(TextFiles *files, const char *path, const char *name, Error *error)
{
    const char *binary;
    if (!add_if_text(files, path, name, &binary, error))
        return false;
    if (binary)
        return refusal(error, "%s: this is %s, not text; unpack it, or save its text as UTF-8", name, binary);
    if (has_extension(path, ".json") && !files->items[files->count - 1].is_json_lines)
        report_note(files->reporter, "%s: read as plain text, since its first line is no object with a \"%s\" string",
                    name, files->field);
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
        const char *field = file->is_json_lines ? files->field : "";
        hasher_add(hasher, digest.hex, sizeof digest.hex);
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

static void warn(TextFiles *files, const char *name, uint64_t line, const char *what)
{
    if (!files->warned_of_bytes)
        report_note(
            files->reporter,
            "%s: line %" PRIu64
            ": warning: %s, kept as it is, like any that follow; if the file has another encoding, save it as UTF-8",
            name, line, what);
    files->warned_of_bytes = true;
}

static void warn_of_odd_bytes(TextFiles *files, const Input *input)
{
    size_t valid = utf8_valid_size(input->block, input->size);
    const char *nul = memchr(input->block, '\0', valid);
    if (nul)
        warn(files, input->name, input_line_at(input, (size_t)(nul - input->block)), "a NUL byte");
    else if (valid < input->size)
        warn(files, input->name, input_line_at(input, valid), "a byte that is not valid UTF-8");
}

/* A separator that is not alone on its line was probably meant to end a document. It may have a space or a lone CR
 * after it, or stand in running text. */
static void warn_of_stray_separator(TextFiles *files, const Input *input)
{
    const char *found = memmem(input->block, input->size, DOCUMENT_SEPARATOR, strlen(DOCUMENT_SEPARATOR));
    if (!found || files->warned_of_separator)
        return;
    files->warned_of_separator = true;
    report_note(files->reporter,
                "%s: line %" PRIu64 ": warning: %s is read as text; to end a document it must be "
                "alone on its line",
                input->name, input_line_at(input, (size_t)(found - input->block)), DOCUMENT_SEPARATOR);
}

static bool stream_block(TextReader *reader, const TextFile *file, const Input *input, JsonLines *lines, Error *error)
{
    TextFiles *files = reader->files;
    report_progress(files->reporter, reader->task, reader->done + (double)input_progress(input), reader->total);
    if (!files->warned_of_bytes)
        warn_of_odd_bytes(files, input);
    if (file->is_json_lines)
        return json_lines_add(lines, input->block, input->size, error);
    if (!documents_add(&reader->documents, input->block, input->size, error))
        return false;
    if (!reader->documents.separator_count)
        warn_of_stray_separator(files, input);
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

static bool stream_blocks(TextReader *reader, const TextFile *file, JsonLines *lines, Error *error)
{
    AUTO(input_close) Input input = {0};
    if (!input_open(&input, file->path, file->name, error))
        return false;
    while (input.size)
        if (!stream_block(reader, file, &input, lines, error) || !input_next(&input, error))
            return false;
    return file->is_json_lines ? json_lines_end(lines, error) : documents_end(&reader->documents, error);
}

static bool stream_file(TextReader *reader, const TextFile *file, Error *error)
{
    JsonLines lines = {.name = file->name, .field = reader->files->field, .documents = &reader->documents};
    bool ok = stream_blocks(reader, file, &lines, error);
    free(lines.line);
    if (lines.first_nul_line)
        warn(reader->files, file->name, lines.first_nul_line, "a NUL byte");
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
    *document_count = reader.documents.count;
    return ok;
}
