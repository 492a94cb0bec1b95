#include "data/folder/listing.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/paths.h"
#include "data/folder/globs.h"
#include "data/read/file_names.h"

enum { FOLDER_DEPTH_MAX = 100 };

void listing_add(Listing *listing, Entry entry)
{
    if (listing->count == listing->room) {
        listing->room = 2 * listing->room + 1;
        listing->items = reallocate(listing->items, listing->room, sizeof *listing->items);
    }
    listing->items[listing->count++] = entry;
}

static void entry_destroy(Entry *entry)
{
    free(entry->path);
    free(entry->name);
    free(entry->inner);
    free(entry->identity);
}

void listing_keep(Listing *listing, bool (*keeps)(const Entry *entry, void *context), void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (keeps(&listing->items[i], context))
            listing->items[kept++] = listing->items[i];
        else
            entry_destroy(&listing->items[i]);
    listing->count = kept;
}

void listing_destroy(Listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        entry_destroy(&listing->items[i]);
    free(listing->items);
    *listing = (Listing){0};
}

static bool admits_folder(Listing *listing, const char *inner)
{
    bool is_hidden = globs_match(".*,__MACOSX", inner);
    bool is_excluded = !is_hidden && listing->options->exclude && globs_match(listing->options->exclude, inner);
    listing->hidden_count += is_hidden;
    listing->excluded_count += is_excluded;
    return !is_hidden && !is_excluded;
}

bool listing_admits(Listing *listing, const char *inner)
{
    if (!admits_folder(listing, inner))
        return false;
    const char *include = listing->options->include;
    bool is_included = !include || is_named_as_archive(inner) || globs_match(include, inner);
    listing->excluded_count += !is_included;
    return is_included;
}

/* A folder that is being listed. A link back to one that leads to it is not followed. */
typedef struct Walk {
    const struct Walk *parent;
    Listing *listing;
    const char *glob; /* "" for all files */
    const char *path, *inner;
    struct stat status;
} Walk;

static bool add_folder(const Walk *walk, Error *error);

char *identity_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return copy_text("");
    return format_text("%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static bool add_entry(const Walk *parent, const char *name, Error *error)
{
    AUTO_FREE char *path = path_join(parent->path, name), *inner = path_join(parent->inner, name);
    Walk self = {parent, parent->listing, parent->glob, path, inner};
    int cause = stat(path, &self.status) == 0 ? 0 : errno;
    bool is_folder = !cause && S_ISDIR(self.status.st_mode);
    if (!glob_reaches(self.glob, inner, is_folder))
        return true;
    if (is_folder)
        return !admits_folder(self.listing, inner) || add_folder(&self, error);
    if (!listing_admits(self.listing, inner))
        return true;
    if (cause && cause != ENOENT && cause != ELOOP)
        return refusal(error, "%s: %s", path, strerror(cause));
    bool is_file = !cause && S_ISREG(self.status.st_mode);
    listing_add(self.listing, (Entry){is_file ? copy_text(path) : NULL, copy_text(path), copy_text(inner),
                                      identity_of(path), is_file ? (uint64_t)self.status.st_size : 0});
    return true;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_no_dot_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool add_folder(const Walk *walk, Error *error)
{
    int depth = 0;
    for (const Walk *above = walk->parent; above; above = above->parent, depth++)
        if (above->status.st_dev == walk->status.st_dev && above->status.st_ino == walk->status.st_ino)
            return true;
    if (depth > FOLDER_DEPTH_MAX)
        return refusal(error, "%s: folders are nested deeper than the limit of %d", walk->path, FOLDER_DEPTH_MAX);
    struct dirent **entries;
    int count = scandir(walk->path[0] ? walk->path : ".", &entries, is_no_dot_entry, compare_names);
    if (count < 0)
        return refusal(error, "%s: %s", walk->path, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(walk, entries[i]->d_name, error);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

/* Returns the longest start of the path that is a folder, whose names are thus never taken for globs. */
static char *folder_at_start(const char *path)
{
    char *folder = copy_text(path);
    for (size_t size = strlen(folder); size && !path_is_folder(folder); folder[size] = '\0')
        for (size--; size && folder[size - 1] != '/';)
            size--;
    return folder;
}

bool is_glob(const char *path)
{
    if (path_exists(path))
        return false;
    AUTO_FREE char *folder = folder_at_start(path);
    return strpbrk(path + strlen(folder), "*?[") != NULL;
}

bool would_list(const char *source, const ReadOptions *options, const char *path, bool is_folder)
{
    if (!path_is_folder(source) && !is_glob(source))
        return false;
    AUTO_FREE char *start = folder_at_start(source);
    AUTO_FREE char *folder = path_absolute(NULL, start[0] ? start : "."), *whole = path_absolute(NULL, path);
    if (!path_is_visible_in(whole, folder))
        return false;
    const char *inner = whole + strnlen(whole, strlen(folder));
    inner += inner[0] == '/';
    if (options->exclude && globs_match(options->exclude, inner))
        return false;
    if (options->include && options->include[0] && !globs_reach(options->include, inner, is_folder))
        return false;
    return glob_reaches(source + strlen(start), inner, is_folder);
}

bool list_files(Listing *listing, const char *path, Error *error)
{
    AUTO_FREE char *folder = folder_at_start(path);
    Walk root = {NULL, listing, path + strlen(folder), folder, ""};
    if (stat(folder[0] ? folder : ".", &root.status) != 0)
        return refusal(error, "%s: %s", path, strerror(errno));
    if (!add_folder(&root, error))
        return false;
    if (root.glob[0] && !listing->count && !listing->excluded_count)
        return refusal(error, "%s: no file matches this glob; it may hold *, ?, [...] and **", path);
    return true;
}

bool leads_to_files(const char *path)
{
    AUTO(listing_destroy) Listing listing = {&(ReadOptions){0}};
    return path_exists(path) || (is_glob(path) && list_files(&listing, path, &(Error){0}));
}
