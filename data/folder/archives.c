#include "data/folder/archives.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/paths.h"
#include "data/folder/globs.h"
#include "data/read/file_names.h"
#include "data/unpack/extract.h"
#include "data/unpack/unpacker.h"

enum { ARCHIVE_DEPTH_MAX = 3 };

/* An archive, with all those in it. They share its limits, or else nesting would multiply them. */
typedef struct {
    Listing *listing;
    Cache *cache;
    const Entry *outermost;
    const Entry *current; /* the archive whose members are being added */
    int depth;
    uint64_t unpacked, member_count;
} Nest;

static bool add_members(Nest *nest, const Entry *archive, Error *error);

/* It is 0 for a pipe too. */
static uint64_t size_of(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

bool holds_archive(const char *path, const char *name)
{
    AUTO(unpacker_close) Unpacker file = {0};
    return size_of(path) && unpacker_open(&file, path, name, &(Error){0}) && file.archive != PACKING_NONE;
}

static bool charge(Nest *nest, uint64_t size, Error *error)
{
    nest->unpacked += size;
    return check_unpacked_size(nest->outermost->name, nest->unpacked, nest->outermost->size, error);
}

/* Only unpacking a compressed member shows its size. Any damage is left for its reader to report. */
static bool charge_if_compressed(Nest *nest, const Entry *member, Error *error)
{
    AUTO(unpacker_close) Unpacker file = {0};
    Error damage;
    if (!member->size || !unpacker_open(&file, member->path, member->name, &damage) || file.compression == PACKING_NONE)
        return true;
    char bytes[1 << 16];
    for (size_t got = sizeof bytes; got == sizeof bytes && unpacker_read(&file, bytes, sizeof bytes, &got, &damage);)
        if (!charge(nest, got, error))
            return false;
    return true;
}

/* What is named as an archive and is none, such as a Git LFS pointer, is judged like any other file. */
static bool add_or_open(Nest *nest, const Entry *entry, Error *error)
{
    Listing *listing = nest->listing;
    if (is_named_as_archive(entry->inner) && holds_archive(entry->path, entry->name))
        return add_members(nest, entry, error);
    if (listing->options->include && !globs_match(listing->options->include, entry->inner)) {
        listing->excluded_count++;
        return true;
    }
    listing_add(listing, (Entry){entry->path ? copy_text(entry->path) : NULL, copy_text(entry->name),
                                 copy_text(entry->inner), copy_text(entry->identity), entry->size, entry->has_twin});
    return !nest->depth || charge_if_compressed(nest, entry, error);
}

static bool check_member(Nest *nest, const char *member, uint64_t size, Error *error)
{
    const Entry *outermost = nest->outermost;
    /* Word, Excel and PowerPoint files have the first member, and EPUB and OpenDocument files the second. */
    if (strcmp(member, "[Content_Types].xml") == 0 || strcmp(member, "mimetype") == 0)
        return refusal(error, "%s: this is an office document or an e-book, not text; save it as plain text or CSV",
                       nest->current->name);
    if (++nest->member_count > ARCHIVE_MEMBERS_MAX)
        return refusal(error, "%s: with the archives in it, past the limit of %d members; unpack it first",
                       outermost->name, ARCHIVE_MEMBERS_MAX);
    return charge(nest, size, error);
}

static bool add_member(void *context, const char *member, const char *path, Error *error)
{
    Nest *nest = context;
    const Entry *archive = nest->current;
    AUTO_FREE char *name = path_join(archive->name, member), *inner = path_join(archive->inner, member);
    AUTO_FREE char *identity = path_join(archive->identity, member);
    Entry entry = {(char *)path, name, inner, identity, size_of(path)};
    if (!check_member(nest, member, entry.size, error))
        return false;
    return !listing_admits(nest->listing, inner) || add_or_open(nest, &entry, error);
}

static bool add_members(Nest *nest, const Entry *archive, Error *error)
{
    if (nest->depth == ARCHIVE_DEPTH_MAX)
        return refusal(error, "%s: archives are nested deeper than the limit of %d; unpack the outer ones first",
                       archive->name, ARCHIVE_DEPTH_MAX);
    AUTO_FREE char *folder = cache_scratch(nest->cache, "archive-XXXXXX", error);
    if (!folder)
        return false;
    if (!mkdtemp(folder))
        return failure(error, "%s: cannot make a temporary folder: %s; set TMPDIR", folder, strerror(errno));
    const Entry *outer = nest->current;
    nest->current = archive;
    nest->depth++;
    bool ok = extract_archive(archive->path, archive->name, folder, add_member, nest, error);
    nest->depth--;
    nest->current = outer;
    return ok;
}

bool list_archive(Listing *listing, const char *path, const char *name, Cache *cache, Error *error)
{
    AUTO_FREE char *identity = identity_of(path);
    Entry archive = {(char *)path, (char *)name, "", identity, size_of(path)};
    return add_members(&(Nest){listing, cache, &archive}, &archive, error);
}

bool open_archives(Listing *listing, Cache *cache, Error *error)
{
    AUTO(listing_destroy) Listing closed = *listing;
    listing->items = NULL;
    listing->count = listing->room = 0;
    for (size_t i = 0; i < closed.count; i++)
        if (!add_or_open(&(Nest){listing, cache, &closed.items[i]}, &closed.items[i], error))
            return false;
    return true;
}
