/* The input is a text file: plain, UTF-16, gzipped or JSON. If its first byte is a `Form`, that byte is removed. It
 * then gives the file the name .jsonl, or has the text read again in another form, which must give the same documents,
 * or makes it a file in a folder, or a glob and the names of a folder's files. */
#include <iconv.h>
#include <zlib.h>

#include "data/folder/contents.h"
#include "data/folder/data_set.h"
#include "data/folder/globs.h"
#include "data/read/text_files.h"
#include "data/unpack/input.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/collect.h"
#include "tokenizer/stream/documents.h"

typedef enum {
    NAMED_JSON_LINES = 'J',
    GZIPPED = 'G',
    AS_UTF16 = 'U',
    ACROSS_BLOCKS = 'B',
    IN_FOLDER = 'F',
    NAMES = 'N'
} Form;

typedef struct {
    bool ok, is_json_lines;
    TokenList tokens;
    uint64_t documents;
} Reading;

static void check_documents(const TokenList *tokens, uint64_t count)
{
    for (size_t i = 0; i < tokens->count; i++) {
        bool is_end = tokens->items[i] == TOKEN_EOS;
        CHECK(is_end ? i > 0 && tokens->items[i - 1] != TOKEN_EOS
                     : tokens->items[i] >= TOKEN_FIRST_BYTE && tokens->items[i] < TOKEN_FIRST_MERGE);
        CHECK(is_end || i + 1 < tokens->count);
        count -= is_end;
    }
    CHECK(count == 0);
}

static Reading read_text(const char *path)
{
    TextFiles files = text_files_create((ReadOptions){0}, &(Cache){0});
    Collector collector = {{collect}};
    uint64_t count = 0;
    Error error = {0};
    bool ok =
        text_files_add(&files, path, path, &error) && text_files_stream(&files, &collector.sink, "", &count, &error);
    Reading reading = {accepted(ok, &error, path), files.count && files.items[0].format == READ_JSON, collector.tokens,
                       count};
    text_files_destroy(&files);
    return reading;
}

/* Checks that the file gives `skipped` tokens, and then those of `first`. */
static void check_reads_alike(const Reading *first, const char *path, size_t skipped)
{
    Reading second = read_text(path);
    size_t count = first->tokens.count;
    CHECK(second.ok && second.tokens.count == skipped + count);
    CHECK(!count || (second.tokens.items &&
                     memcmp(second.tokens.items + skipped, first->tokens.items, count * sizeof(Token)) == 0));
    free(second.tokens.items);
}

static void check_gzipped(const Reading *first, const char *text, size_t size)
{
    const char *path = scratch_path("other");
    gzFile file = gzopen(path, "wb1");
    CHECK(file && gzwrite(file, text, (unsigned)size) == (int)size && gzclose(file) == Z_OK);
    check_reads_alike(first, path, 0);
}

/* Two cases are skipped. A leading NUL would turn UTF-16's byte-order mark into UTF-32's. And the reader judges a file
 * by its first block, so the whole text must fit in that. */
static void check_as_utf16(const Reading *first, const char *text, size_t size)
{
    if (!size || !text[0] || 2 * size + 2 >= INPUT_READ_SIZE || utf8_valid_size(text, size) < size)
        return;
    size_t room = 2 * size + 2;
    char *utf16 = allocate(room, 1), *in = (char *)text, *out = utf16;
    iconv_t converter = iconv_open("UTF-16", "UTF-8");
    CHECK(iconv(converter, &in, &size, &out, &room) == 0);
    iconv_close(converter);
    check_reads_alike(first, scratch_file("other", utf16, (size_t)(out - utf16)), 0);
    free(utf16);
}

/* A long document comes first, so that the reader's first block ends in the middle of the text. */
static void check_across_blocks(const Reading *first, const char *text, size_t size)
{
    bool must_stand_alone = first->is_json_lines && (text[0] == '"' || memchr(text, '[', size)); /* strings or a list */
    if (size > INPUT_READ_SIZE / 4 || must_stand_alone)
        return;
    const char *opening = first->is_json_lines ? "{\"text\":\"" : "";
    const char *closing = first->is_json_lines ? "\"}\n" : "\n" DOCUMENT_SEPARATOR "\n";
    size_t lead = INPUT_READ_SIZE - size / 2, letters = lead - strlen(opening) - strlen(closing);
    char *bytes = allocate(lead + size + 1, 1), *run = memset(stpcpy(bytes, opening), 'a', letters);
    memcpy(stpcpy(run + letters, closing), text, size);
    check_reads_alike(first, scratch_file("other", bytes, lead + size), letters + 1);
    free(bytes);
}

/* What a folder takes as plain text has no NUL, and can be read to its end. */
static void check_in_folder(const char *name, const char *text, size_t size)
{
    Entry entry = {(char *)scratch_file(name, text, size), (char *)name};
    AUTO(text_files_destroy) TextFiles files = text_files_create((ReadOptions){0}, &(Cache){0});
    Contents contents;
    Error error = {0};
    if (!accepted(take_if_text(&files, &entry, &contents, &error), &error, name))
        return;
    CHECK(files.count == (contents == HOLDS_TEXT));
    if (!files.count || files.items[0].format != READ_TEXT)
        return;
    Collector collector = {{collect}};
    CHECK_WORKS(text_files_stream(&files, &collector.sink, "", &(uint64_t){0}, &error), error);
    for (size_t i = 0; i < collector.tokens.count; i++)
        CHECK(collector.tokens.items[i] != TOKEN_FIRST_BYTE);
    free(collector.tokens.items);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const Entry *)a)->inner, ((const Entry *)b)->inner);
}

/* The glob is kept short, since each `**` multiplies the work. */
static void check_names(const char *text, size_t size)
{
    AUTO_FREE char *lines = format_text("%.*s", (int)size, text);
    char *rest = lines;
    AUTO_FREE char *glob = format_text("%.12s", strsep(&rest, "\n"));
    AUTO(listing_destroy) Listing listing = {0};
    while (rest)
        listing_add(&listing, (Entry){.inner = format_text("%.60s", strsep(&rest, "\n")), .size = 1});
    if (!listing.count)
        return;
    qsort(listing.items, listing.count, sizeof *listing.items, compare_paths);
    DataSet set = data_set_of(&listing);
    bool has[SET_SPLITS] = {0};
    for (const Entry *entry = listing.items; entry < listing.items + listing.count; entry++) {
        SetSplit split = data_set_split_of(&set, entry);
        has[split] = true;
        CHECK(split == SET_NONE || !data_set_omits(&set, entry));
        CHECK(!glob_reaches(glob, entry->inner, false) || glob_reaches(glob, entry->inner, true));
        globs_match(glob, entry->inner);
    }
    CHECK(!set.is_data_set || has[SET_TRAIN]);
    CHECK(set.held_out == SET_NONE || has[set.held_out]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Form form = size ? data[0] : 0;
    bool has_form = form && strchr("JGUBFN", (int)form);
    const char *text = (const char *)data + has_form;
    size -= has_form;
    static const char *const names[] = {"input", "input.json", "input.jsonl", "input.csv"};
    for (size_t i = 0; form == IN_FOLDER && i < LENGTH(names); i++)
        check_in_folder(names[i], text, size);
    if (form == NAMES)
        check_names(text, size);
    Reading first = read_text(scratch_file(form == NAMED_JSON_LINES ? "input.jsonl" : "input", text, size));
    if (first.ok)
        check_documents(&first.tokens, first.documents);

    bool is_packed = packing_of(text, size < PACKING_HEAD_SIZE ? size : PACKING_HEAD_SIZE, "") != PACKING_NONE;
    bool is_marked = encoding_of(text, size).mark_size;
    if (first.ok && !is_packed && form == GZIPPED)
        check_gzipped(&first, text, size);
    if (first.ok && !is_packed && !is_marked && form == AS_UTF16)
        check_as_utf16(&first, text, size);
    if (first.ok && !is_packed && !is_marked && form == ACROSS_BLOCKS)
        check_across_blocks(&first, text, size);
    free(first.tokens.items);
    return 0;
}
