/* libarchive, which is loaded when the first packed file is opened, and stays loaded. If it were linked in, it and the
 * libraries that it needs, such as libxml2 and ICU, would add to every run's RSS. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"

#define LIBARCHIVE_FUNCTIONS(X)    \
    X(entry_filetype)              \
    X(entry_hardlink)              \
    X(entry_is_encrypted)          \
    X(entry_pathname)              \
    X(entry_size)                  \
    X(entry_symlink)               \
    X(error_string)                \
    X(filter_bytes)                \
    X(read_append_filter)          \
    X(read_data)                   \
    X(read_free)                   \
    X(read_header_position)        \
    X(read_new)                    \
    X(read_next_header)            \
    X(read_open)                   \
    X(read_open_fd)                \
    X(read_set_format)             \
    X(read_set_options)            \
    X(read_support_filter_by_code) \
    X(read_support_format_tar)     \
    X(read_support_format_zip_seekable)

/* `libarchive.read_new` is archive_read_new, and so on. */
#define LIBARCHIVE_POINTER(name) __typeof__(archive_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
typedef struct {
    LIBARCHIVE_FUNCTIONS(LIBARCHIVE_POINTER)
} Libarchive;

extern Libarchive libarchive;

/* Loads the library, and returns a reader with no filter or format enabled. `name` is the file that needs it. */
struct archive *libarchive_new_reader(const char *name, Error *error);

/* Returns whether the reader's last error has these words. libarchive's error numbers tell few causes apart. */
bool libarchive_said(struct archive *reader, const char *words);
