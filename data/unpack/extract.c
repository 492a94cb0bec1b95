#include "data/unpack/extract.h"

#include <errno.h>
#include <locale.h>
#include <unistd.h>

#include "base/memory.h"
#include "data/unpack/checks.h"
#include "data/unpack/libarchive.h"
#include "data/unpack/members.h"
#include "data/unpack/unpacker.h"

enum { CHUNK_SIZE = 1 << 16, TAR_BLOCK_SIZE = 512, NAMES_MAX_MIB = 64 };

typedef struct {
    const char *name, *folder;
    Error *error;
    Unpacker source;
    bool source_failed; /* `error` then says why */
    struct archive *reader;
    char *in, *out; /* a chunk of a tar, and a chunk of a member */
    Members members;
    int entry_count;
    int promised_count; /* by a zip; else -1 */
    uint64_t extracted; /* the bytes of all members */
} Extraction;

static void end_extraction(Extraction *self)
{
    if (self->reader)
        libarchive.read_free(self->reader);
    unpacker_close(&self->source);
    members_destroy(&self->members);
    free(self->in);
    free(self->out);
}

static bool is_zip(const Extraction *self)
{
    return self->source.archive == PACKING_ZIP;
}

static bool damaged(const Extraction *self)
{
    return refuse_as_damaged(self->name, self->source.archive, self->error);
}

static bool reader_failed(const Extraction *self)
{
    return self->source_failed ? false : refuse_for_reader(self->name, self->source.archive, self->reader, self->error);
}

static la_ssize_t supply_chunk(struct archive *reader, void *context, const void **bytes)
{
    Extraction *self = context;
    size_t got = 0;
    *bytes = self->in;
    if (!self->source_failed)
        self->source_failed = !unpacker_read(&self->source, self->in, CHUNK_SIZE, &got, self->error);
    return self->source_failed ? ARCHIVE_FATAL : (la_ssize_t)got;
}

/* The option makes libarchive read on past the zeros that end a tar, so the compressor's checksum is reached too. */
static bool open_tar(Extraction *self)
{
    libarchive.read_support_format_tar(self->reader);
    if (libarchive.read_set_options(self->reader, "tar:read_concatenated_archives") != ARCHIVE_OK ||
        libarchive.read_open(self->reader, self, NULL, supply_chunk, NULL) != ARCHIVE_OK)
        return reader_failed(self);
    return true;
}

/* A zip is read by its directory, which a cut one lacks. */
static bool open_zip(Extraction *self)
{
    int file = fileno(self->source.file);
    off_t size = lseek(file, 0, SEEK_END);
    if (size < 0 || lseek(file, 0, SEEK_SET) != 0)
        return failure(self->error, "%s: %s", self->name, strerror(errno));
    if (!zip_end_is_intact(file, (uint64_t)size, &self->promised_count))
        return damaged(self);
    if (memcmp(self->source.head, "PK\5\6", 4) == 0)
        return refusal(self->error, "%s: this zip file is empty", self->name);
    libarchive.read_support_format_zip_seekable(self->reader);
    return libarchive.read_open_fd(self->reader, file, CHUNK_SIZE) == ARCHIVE_OK || reader_failed(self);
}

static bool count_extracted(Extraction *self, uint64_t size)
{
    uint64_t stored = is_zip(self) ? (uint64_t)libarchive.filter_bytes(self->reader, -1) : self->source.stored;
    self->extracted += size;
    return check_unpacked_size(self->name, self->extracted, stored, self->error);
}

static char *file_path(const Extraction *self, int file)
{
    return format_text("%s/%d", self->folder, file);
}

static bool cannot_write(const Extraction *self)
{
    return failure(self->error, "%s: cannot unpack it into %s: %s", self->name, self->folder, strerror(errno));
}

static bool copy_content(Extraction *self, FILE *file, uint64_t *size)
{
    la_ssize_t got;
    while ((got = libarchive.read_data(self->reader, self->out, CHUNK_SIZE)) > 0) {
        if (!count_extracted(self, (uint64_t)got))
            return false;
        if (fwrite(self->out, 1, (size_t)got, file) != (size_t)got)
            return cannot_write(self);
        *size += (uint64_t)got;
    }
    return got == 0 || reader_failed(self);
}

static bool write_content(Extraction *self, struct archive_entry *entry, Member *content)
{
    content->file = self->entry_count - 1;
    AUTO_FREE char *path = file_path(self, content->file);
    AUTO_CLOSE FILE *file = fopen(path, "wbxe");
    if (!file)
        return cannot_write(self);
    if (!copy_content(self, file, &content->size))
        return false;
    if (fclose(TAKE(file)) != 0)
        return cannot_write(self);
    /* libarchive skips the CRC of a member whose packed size reads 0. */
    return !is_zip(self) || content->size == (uint64_t)libarchive.entry_size(entry) || damaged(self);
}

static bool follow_hard_link(Extraction *self, const char *target_name, Member *content)
{
    const Member *target = members_find(&self->members, target_name);
    if (!target)
        return refusal(self->error, "%s: has a hard link to %s, which is not in it; pack it again", self->name,
                       target_name);
    *content = *target;
    return count_extracted(self, target->size);
}

/* A zip has no checksum of a member's type, so one wrong bit can turn a text into a link, a folder or a device. */
static bool has_lost_its_type(struct archive_entry *entry)
{
    const char *target = libarchive.entry_symlink(entry);
    if (target)
        return strchr(target, '\n');
    return libarchive.entry_filetype(entry) != AE_IFREG && libarchive.entry_size(entry) > 0;
}

static bool check_entry(const Extraction *self, struct archive_entry *entry)
{
    if (self->entry_count > ARCHIVE_MEMBERS_MAX || self->members.name_bytes > NAMES_MAX_MIB << 20)
        return refusal(self->error, "%s: past the limit of %d members, or of %d MiB of names; unpack it first",
                       self->name, ARCHIVE_MEMBERS_MAX, NAMES_MAX_MIB);
    if (libarchive.entry_is_encrypted(entry))
        return refusal(self->error, "%s: this zip file is encrypted; unpack it first, with its password", self->name);
    if (!libarchive.entry_pathname(entry) || (is_zip(self) && has_lost_its_type(entry)))
        return damaged(self);
    return true;
}

static bool add_entry(Extraction *self, struct archive_entry *entry)
{
    self->entry_count++;
    if (!check_entry(self, entry))
        return false;
    if (libarchive.entry_filetype(entry) == AE_IFDIR)
        return true;
    Member content = {.file = -1};
    const char *target = libarchive.entry_hardlink(entry);
    if (target && !follow_hard_link(self, target, &content))
        return false;
    if (!target && libarchive.entry_filetype(entry) == AE_IFREG && !write_content(self, entry, &content))
        return false;
    Member *member = members_add(&self->members, libarchive.entry_pathname(entry));
    member->file = content.file;
    member->size = content.size;
    return true;
}

/* libarchive takes a tar that is cut between two members for whole. A whole one has blocks of zeros after the last. */
static bool check_end(const Extraction *self)
{
    if (is_zip(self))
        return self->promised_count < 0 || self->promised_count == self->entry_count || damaged(self);
    int64_t zeros = libarchive.filter_bytes(self->reader, -1) - libarchive.read_header_position(self->reader);
    return !self->source_failed && (zeros >= TAR_BLOCK_SIZE || damaged(self));
}

static bool add_entries(Extraction *self)
{
    if (!(is_zip(self) ? open_zip(self) : open_tar(self)))
        return false;
    struct archive_entry *entry;
    int status;
    while ((status = libarchive.read_next_header(self->reader, &entry)) != ARCHIVE_EOF) {
        bool has_odd_name = status == ARCHIVE_WARN && libarchive_said(self->reader, "be converted");
        if (status != ARCHIVE_OK && !has_odd_name)
            return reader_failed(self);
        if (!add_entry(self, entry))
            return false;
    }
    return check_end(self);
}

/* libarchive converts names to the locale's encoding, and in the program's "C" locale would lose all but ASCII. */
static bool add_entries_in_utf8(Extraction *self)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8); /* changes nothing if there is no such locale */
    bool ok = add_entries(self);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return ok;
}

bool extract_archive(const char *path, const char *name, const char *folder, MemberVisitor *visit, void *context,
                     Error *error)
{
    AUTO(end_extraction) Extraction self = {.name = name, .folder = folder, .error = error, .promised_count = -1};
    if (!unpacker_open(&self.source, path, name, error))
        return false;
    if (self.source.archive == PACKING_NONE)
        return refusal(error, "%s: this is no zip or tar file", name);
    self.in = reallocate(NULL, CHUNK_SIZE, 1);
    self.out = reallocate(NULL, CHUNK_SIZE, 1);
    self.reader = libarchive_new_reader(name, error);
    if (!self.reader || !add_entries_in_utf8(&self))
        return false;
    members_sort(&self.members);
    for (size_t i = 0; i < self.members.count; i++) {
        const Member *member = self.members.items[i];
        AUTO_FREE char *file = member->file < 0 ? NULL : file_path(&self, member->file);
        if (!visit(context, member->name, file, error))
            return false;
    }
    return true;
}
