#include "data/read/text_format.h"

#include <strings.h>

#include "base/memory.h"
#include "data/read/json_lines.h"

/* A separator that is not alone on its line was probably meant to end a document, if none has done so yet. It may have
 * a space or a lone CR after it, or stand in running text. */
static bool plain_text_add(Parsing *parsing, const Input *input, Error *error)
{
    if (!documents_add(parsing->documents, input->block, input->size, error))
        return false;
    if (parsing->documents->separator_count || parsing->separator_line)
        return true;
    const char *found = memmem(input->block, input->size, DOCUMENT_SEPARATOR, strlen(DOCUMENT_SEPARATOR));
    if (found)
        parsing->separator_line = input_line_at(input, (size_t)(found - input->block));
    return true;
}

static bool plain_text_end(Parsing *parsing, Error *error)
{
    return documents_end(parsing->documents, error);
}

/* The first is the default. */
static const TextFormat formats[] = {
    {.add = plain_text_add, .end = plain_text_end},
    {{".jsonl", ".ndjson"}, starts_as_json_lines, .has_fields = true, .add = json_lines_add, .end = json_lines_end},
};

bool has_extension(const char *path, const char *extension)
{
    size_t end = strlen(path), length = strlen(extension);
    if (end > 3 && strcasecmp(path + end - 3, ".gz") == 0)
        end -= 3;
    return end >= length && strncasecmp(path + end - length, extension, length) == 0;
}

const TextFormat *text_format_of(const char *path, const Input *input, const char *field)
{
    for (const TextFormat *format = formats; format < formats + LENGTH(formats); format++)
        for (size_t i = 0; i < LENGTH(format->extensions); i++)
            if (format->extensions[i] && has_extension(path, format->extensions[i]))
                return format;
    for (const TextFormat *format = formats; format < formats + LENGTH(formats); format++)
        if (format->recognizes && format->recognizes(input->block, input->size, field))
            return format;
    return formats;
}
