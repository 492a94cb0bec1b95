#include "base/encoding.h"

#include <errno.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/memory.h"

Encoding encoding_of(const char *bytes, size_t size)
{
    static const struct {
        const char *mark;
        Encoding encoding;
    } known[] = {
        {"\xef\xbb\xbf", {NULL, 3}},   {"\xff\xfe\0\0", {"UTF-32LE", 4}}, {"\0\0\xfe\xff", {"UTF-32BE", 4}},
        {"\xff\xfe", {"UTF-16LE", 2}}, {"\xfe\xff", {"UTF-16BE", 2}},
    };
    for (size_t i = 0; i < LENGTH(known); i++)
        if (size >= known[i].encoding.mark_size && memcmp(bytes, known[i].mark, known[i].encoding.mark_size) == 0)
            return known[i].encoding;
    return (Encoding){0};
}

/* Python has names of its own for some encodings. */
static const char *iconv_name(const char *name)
{
    static const char *const aliases[][2] = {
        {"latin-1", "LATIN1"}, {"latin_1", "LATIN1"},     {"utf-8-sig", "UTF-8"},    {"utf_8_sig", "UTF-8"},
        {"utf_8", "UTF-8"},    {"utf-16-le", "UTF-16LE"}, {"utf-16-be", "UTF-16BE"}, {"mac_roman", "MACINTOSH"},
    };
    for (size_t i = 0; i < LENGTH(aliases); i++)
        if (strcasecmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    return name;
}

iconv_t converter_open(const char *name, Error *error)
{
    iconv_t converter = iconv_open("UTF-8", iconv_name(name));
    if ((intptr_t)converter != -1)
        return converter;
    error_set(
        error, ERROR_FAILED,
        "this system cannot convert %s (iconv: %s); install the C library's gconv modules, or convert the file to "
        "UTF-8 elsewhere",
        name, strerror(errno));
    return NULL;
}

bool encoding_is_known(const char *name)
{
    /* To iconv, an empty name means the locale's encoding, and "//" starts options that drop bad bytes. */
    if (!name[0] || strstr(name, "//"))
        return false;
    iconv_t converter = converter_open(name, &(Error){0});
    if (converter)
        iconv_close(converter);
    return converter != NULL;
}

bool encoding_is_single_byte(const char *name)
{
    iconv_t converter = converter_open(name, &(Error){0});
    if (!converter)
        return false;
    char lead[] = "\xe4", utf8[8], *in = lead, *out = utf8; /* in any other encoding, this is no whole character */
    bool converts = iconv(converter, &in, &(size_t){1}, &out, &(size_t){sizeof utf8}) != (size_t)-1;
    iconv_close(converter);
    return converts;
}

/* `utf8` needs room for 2 × size bytes, which is enough for UTF-16 and UTF-32. */
static bool convert(Encoding encoding, const char *bytes, size_t size, char *utf8, size_t *utf8_size, Error *error)
{
    iconv_t converter = converter_open(encoding.name, error);
    if (!converter)
        return false;
    char *in = (char *)bytes + encoding.mark_size, *out = utf8;
    size_t in_left = size - encoding.mark_size, out_left = 2 * size;
    iconv(converter, &in, &in_left, &out, &out_left); /* a failure shows in `in_left` */
    iconv_close(converter);
    *utf8_size = (size_t)(out - utf8);
    if (in_left)
        return refusal(error, "not valid %s at byte %zu; save it as UTF-8", encoding.name, size - in_left);
    return true;
}

char *text_to_utf8(const char *bytes, size_t size, size_t *utf8_size, Error *error)
{
    Encoding encoding = encoding_of(bytes, size);
    AUTO_FREE char *utf8 = allocate(2 * size + 1, 1);
    if (encoding.name)
        return convert(encoding, bytes, size, utf8, utf8_size, error) ? TAKE(utf8) : NULL;
    *utf8_size = size - encoding.mark_size;
    if (*utf8_size)
        memcpy(utf8, bytes + encoding.mark_size, *utf8_size);
    return TAKE(utf8);
}

/* Returns the size of the first character, or 0 if it is malformed or cut short. */
static size_t decode(const char *bytes, size_t size, int32_t *code_point)
{
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)bytes, (utf8proc_ssize_t)size, code_point);
    return length < 0 ? 0 : (size_t)length;
}

size_t utf8_valid_size(const char *bytes, size_t size)
{
    size_t at = 0;
    while (at < size) {
        /* Eight ASCII bytes are skipped at once, since a call for each would slow down reading a corpus. */
        uint64_t word = UINT64_MAX;
        if (size - at >= 8)
            memcpy(&word, bytes + at, 8);
        size_t length = word & 0x8080808080808080 ? decode(bytes + at, size - at, &(int32_t){0}) : 8;
        if (!length)
            break;
        at += length;
    }
    return at;
}

size_t utf8_unfinished_size(const char *bytes, size_t size)
{
    for (size_t back = 1; back <= 3 && back <= size; back++) {
        uint8_t byte = (uint8_t)bytes[size - back];
        bool is_lead = byte >= 0xc2 && byte <= 0xf4; /* utf8proc's table also gives sizes for malformed leads */
        if (is_lead && (size_t)utf8proc_utf8class[byte] > back)
            return back;
        if ((byte & 0xc0) != 0x80)
            break;
    }
    return 0;
}

char *utf8_sanitize(const char *bytes, size_t size, const char *replacement, bool (*is_rejected)(int32_t code_point))
{
    char *text = allocate(size + 1, strlen(replacement)), *end = text;
    for (size_t at = 0; at < size;) {
        int32_t code_point;
        size_t length = decode(bytes + at, size - at, &code_point);
        if (!length || (is_rejected && is_rejected(code_point)))
            end = stpcpy(end, replacement);
        else
            end = (char *)memcpy(end, bytes + at, length) + length;
        at += length ? length : 1;
    }
    return text;
}

bool is_control(int32_t code_point)
{
    return utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC;
}
