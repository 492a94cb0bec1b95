/* Flips each bit of small packed files and cuts them at each byte, and reads text in other encodings. */
#include "tests/support/unit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "data/unpack/extract.h"
#include "data/unpack/input.h"

/* The members or frames of each file that tests/fixtures/write_packed.py writes. */
#define FIRST "the cat sat on the mat, the cat sat\n"
#define SECOND "a dog ran to a log, a dog ran to a bog\n"

typedef enum { REFUSED, EXACT, FEWER_FRAMES, NOT_PACKED, MISREAD } Outcome;

typedef struct {
    char *bytes;
    size_t size;
} Text;

static Error error;
static char folder[] = "unpack-XXXXXX";

static int enter_folder(void **state)
{
    return !mkdtemp(folder) || chdir(folder) || mkdir("members", 0700);
}

static int leave_folder(void **state)
{
    int status = chdir("..");
    remove_tree(folder);
    return status;
}

static void destroy_text(Text *text)
{
    free(text->bytes);
}

static void append(Text *text, const char *bytes, size_t size)
{
    text->bytes = reallocate(text->bytes, text->size + size + 1, 1);
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
}

static bool is(const Text *text, const char *expected)
{
    return text->bytes && text->size == strlen(expected) && memcmp(text->bytes, expected, text->size) == 0;
}

static void save(const char *path, const char *bytes, size_t size)
{
    unlink(path); /* some file systems sync a file that is truncated and written again */
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static bool keep_block(void *text, const Input *input, Error *unused)
{
    append(text, input->block, input->size);
    return true;
}

static bool keep_member(void *text, const char *name, const char *path, Error *why)
{
    size_t size = 0;
    AUTO_FREE char *bytes = path ? read_file(path, 1 << 20, &size, why) : NULL;
    if (bytes)
        append(text, bytes, size);
    return true;
}

static bool read_to_end(Input *input)
{
    while (input->size)
        if (!input_next(input, &error))
            return false;
    return true;
}

static Outcome refused(void)
{
    assert_int_equal(error.kind, ERROR_REFUSED);
    return REFUSED;
}

/* No checksum covers a zip's names, so a wrong bit in one may change the members' order. */
static Outcome extract(const char *name)
{
    AUTO(destroy_text) Text text = {0};
    bool ok = extract_archive(name, name, "members", keep_member, &text, &error);
    unlink("members/0");
    unlink("members/1");
    if (!ok)
        return refused();
    return is(&text, FIRST SECOND) || is(&text, SECOND FIRST) ? EXACT : MISREAD;
}

static Outcome unpack(const char *name, const char *bytes, size_t size)
{
    save(name, bytes, size);
    AUTO(destroy_text) Text text = {0};
    AUTO(input_close) Input input = {0};
    if (!input_open(&input, name, name, (InputOptions){NULL, keep_block, &text}, &error))
        return refused();
    if (input.is_archive)
        return extract(name);
    if (input.file.compression == PACKING_NONE)
        return NOT_PACKED;
    if (!read_to_end(&input))
        return refused();
    if (!text.size || is(&text, FIRST))
        return FEWER_FRAMES;
    return is(&text, FIRST SECOND) ? EXACT : MISREAD;
}

static Text fixture(const char *name)
{
    AUTO_FREE char *path = path_join(SEEDS, name);
    Text file = {0};
    file.bytes = read_file(path, 1 << 20, &file.size, &error);
    assert_non_null(file.bytes);
    assert_int_equal(unpack("unnamed", file.bytes, file.size), EXACT);
    return file;
}

static const char *const packed[] = {
    "one.gz",     "two.gz",  "tar.gz",  "padded.gz",    "one.bz2",       "two.bz2",    "tar.bz2",
    "padded.bz2", "one.xz",  "two.xz",  "tar.xz",       "padded.xz",     "stored.zip", "deflated.zip",
    "one.zst",    "two.zst", "tar.zst", "streamed.zip", "skippable.zst",
};

static void check_flips(const char *name, size_t limit)
{
    AUTO(destroy_text) Text file = fixture(name);
    uint8_t *bytes = (uint8_t *)file.bytes;
    for (size_t bit = 0; bit / 8 < file.size && bit / 8 < limit; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        Outcome outcome = unpack("unnamed", file.bytes, file.size);
        if (outcome != REFUSED && outcome != EXACT)
            fail_msg("%s: bit %zu of byte %zu gives outcome %d", name, bit % 8, bit / 8, outcome);
        bytes[bit / 8] ^= 1 << bit % 8;
    }
}

static void a_wrong_bit_gives_the_text_or_a_refusal(void **state)
{
    for (size_t i = 0; i < LENGTH(packed); i++)
        check_flips(packed[i], SIZE_MAX);
    check_flips("whole.tar", 512); /* a tar has checksums of its headers only */
}

/* A file that is cut between two frames is a whole file. A tar's first bytes are only a name, and so are text. */
static void check_cuts(const char *name)
{
    AUTO(destroy_text) Text file = fixture(name);
    int whole_files = 0;
    for (size_t size = strcmp(name, "whole.tar") == 0 ? 10 : 1; size < file.size; size++) {
        Outcome outcome = unpack(name, file.bytes, size);
        whole_files += outcome == FEWER_FRAMES;
        if (outcome == MISREAD || outcome == NOT_PACKED)
            fail_msg("%s: a cut at byte %zu gives outcome %d", name, size, outcome);
    }
    assert_int_equal(whole_files, strncmp(name, "two.", 4) == 0 || strcmp(name, "skippable.zst") == 0);
}

static void a_cut_gives_the_text_or_a_refusal(void **state)
{
    for (size_t i = 0; i < LENGTH(packed); i++)
        check_cuts(packed[i]);
    check_cuts("whole.tar");
}

static void other_data_after_the_end_is_refused(void **state)
{
    for (size_t i = 0; i < LENGTH(packed); i++) {
        AUTO(destroy_text) Text file = fixture(packed[i]);
        append(&file, "\0\0\0\0more", 8);
        assert_int_equal(unpack("unnamed", file.bytes, file.size), REFUSED);
    }
}

static void two_zips_in_one_file_are_refused(void **state)
{
    AUTO(destroy_text) Text file = fixture("stored.zip");
    AUTO(destroy_text) Text second = fixture("deflated.zip");
    append(&file, second.bytes, second.size);
    assert_int_equal(unpack("unnamed", file.bytes, file.size), REFUSED);
}

static void text_with_a_signature_is_not_packed(void **state)
{
    const char *text = "BZh91AY&SY is how a bzip2 file starts, caf\xe9";
    assert_int_equal(unpack("unnamed", text, strlen(text)), NOT_PACKED);
}

static bool list_member(void *text, const char *name, const char *path, Error *why)
{
    AUTO_FREE char *label = format_text(" %s:", name);
    append(text, label, strlen(label));
    return keep_member(text, name, path, why);
}

static void assert_lists(const char *name, const char *expected)
{
    AUTO_FREE char *path = path_join(SEEDS, name);
    AUTO(destroy_text) Text text = {0};
    assert_true(make_folders("listed", &error) && extract_archive(path, name, "listed", list_member, &text, &error));
    remove_tree("listed");
    assert_true(is(&text, expected));
}

static void members_come_by_name_as_in_a_folder(void **state)
{
    assert_lists("whole.tar", " first.txt:" FIRST " two/café.txt:" SECOND);
    assert_lists("stored.zip", " first.txt:" FIRST " two/café.txt:" SECOND);
    assert_lists("links.tar", " ../hard:old a/b:new a.txt:old soft:");
}

static void an_encrypted_zip_is_refused_by_name(void **state)
{
    AUTO(destroy_text) Text file = fixture("stored.zip");
    file.bytes[6] |= 1;
    assert_int_equal(unpack("unnamed", file.bytes, file.size), REFUSED);
    assert_non_null(strstr(error.message, "encrypted"));
}

static void too_many_members_are_refused(void **state)
{
    AUTO_FREE char *path = path_join(SEEDS, "folders.tar.gz");
    size_t size;
    AUTO_FREE char *thousand = read_file(path, 1 << 20, &size, &error);
    AUTO(destroy_text) Text file = {0};
    for (int count = 0; count <= ARCHIVE_MEMBERS_MAX; count += 1000)
        append(&file, thousand, size);
    assert_int_equal(unpack("unnamed", file.bytes, file.size), REFUSED);
    assert_non_null(strstr(error.message, "limit of 200000 members"));
}

static bool read_as(const char *encoding, const Text *file, Text *text)
{
    save("text", file->bytes, file->size);
    AUTO(input_close) Input input = {0};
    return input_open(&input, "text", "text", (InputOptions){encoding, keep_block, text}, &error) &&
           read_to_end(&input);
}

static void repeat(Text *text, const char *piece, size_t count)
{
    size_t size = strlen(piece);
    text->bytes = reallocate(text->bytes, text->size + size * count + 1, 1);
    for (size_t i = 0; i < count; i++, text->size += size)
        memcpy(text->bytes + text->size, piece, size);
}

static void any_encoding_is_read_across_blocks(void **state)
{
    static const struct {
        const char *encoding, *start, *piece, *utf8;
    } cases[] = {
        {"cp1252", "", "\x80", "€"},
        {"TSCII", "", "\x82", "ஸ்ரீ"}, /* 12 bytes for one */
        {"SHIFT_JIS", "", "\x94\x4c!", "猫!"},
        {"GB18030", "\x84\x31\x95\x33", "\x94\x39\xfc\x36!", "😀!"},
        {"ISO-2022-JP", "\x1b$B", "G-", "猫"},
        {"ISO-2022-JP", "", "\x1b(B", ""},
        {"CP1258", "", "a", "a"}, /* it holds back the last letter */
        {"cp1252", "\xef\xbb\xbf", "é", "é"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        AUTO(destroy_text) Text file = {0};
        AUTO(destroy_text) Text text = {0};
        AUTO(destroy_text) Text expected = {0};
        repeat(&file, cases[i].start, 1);
        repeat(&file, cases[i].piece, INPUT_READ_SIZE);
        repeat(&expected, cases[i].utf8, INPUT_READ_SIZE);
        assert_true(read_as(cases[i].encoding, &file, &text));
        assert_int_equal(text.size, expected.size);
        assert_memory_equal(text.bytes, expected.bytes, text.size);
    }
}

static void bad_bytes_and_unknown_encodings_are_refused(void **state)
{
    static const struct {
        const char *encoding, *end, *words;
    } cases[] = {
        {"cp1252", "\x81z", "text: line 100001: not valid cp1252, which data.encoding names"},
        {"SHIFT_JIS", "\x94", "line 100001: not valid SHIFT_JIS"},
        {"utf-8", "\xe9t", "line 100001: not valid utf-8"},
        {"klingon", "", "\"klingon\" is not a known encoding"},
        {"cp1252//IGNORE", "", "not a known encoding"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        AUTO(destroy_text) Text file = {0};
        AUTO(destroy_text) Text text = {0};
        repeat(&file, "ab\n", 100000);
        repeat(&file, cases[i].end, 1);
        assert_false(read_as(cases[i].encoding, &file, &text));
        assert_non_null(strstr(error.message, cases[i].words));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_bit_gives_the_text_or_a_refusal),
        cmocka_unit_test(a_cut_gives_the_text_or_a_refusal),
        cmocka_unit_test(other_data_after_the_end_is_refused),
        cmocka_unit_test(two_zips_in_one_file_are_refused),
        cmocka_unit_test(text_with_a_signature_is_not_packed),
        cmocka_unit_test(members_come_by_name_as_in_a_folder),
        cmocka_unit_test(an_encrypted_zip_is_refused_by_name),
        cmocka_unit_test(too_many_members_are_refused),
        cmocka_unit_test(any_encoding_is_read_across_blocks),
        cmocka_unit_test(bad_bytes_and_unknown_encodings_are_refused),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
