/* Warns of the oddities that streaming found. */
#include <inttypes.h>

#include "data/read/text_files.h"

static const char *name_of_file_with(const TextFiles *files, Oddity oddity)
{
    Sighting found = files->oddities[oddity];
    return found.number && found.file < files->count ? files->items[found.file].name : NULL;
}

static void warn_of_byte(const TextFiles *files, Oddity oddity, const char *code, const char *byte, const char *example)
{
    const char *name = name_of_file_with(files, oddity);
    if (name)
        report_warning(files->cache->reporter, code,
                       "%s: line %" PRIu64 ": %s, kept as it is, like any that follow; if the file has another "
                       "encoding, name it in data.encoding, such as %s",
                       name, files->oddities[oddity].number, byte, example);
}

void text_files_warn(const TextFiles *files)
{
    warn_of_byte(files, ODDITY_NUL, "nul_byte", "a NUL byte", "utf-16le");
    warn_of_byte(files, ODDITY_NOT_UTF8, "invalid_utf8", "a byte that is not valid UTF-8", "cp1252");
    const char *name = name_of_file_with(files, ODDITY_SKIPPED_RECORDS);
    uint64_t count = files->oddities[ODDITY_SKIPPED_RECORDS].number;
    if (name)
        report_warning(files->cache->reporter, "skipped_records",
                       "%s%s: skipped %" PRIu64 " record%s whose \"%s\" is null or missing", name,
                       files->count > 1 && count > 1 ? " and any later files" : "", count, count == 1 ? "" : "s",
                       files->options.field);
}
