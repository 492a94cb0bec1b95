#include "data/read/text_format.h"

#include "data/fetch/lfs.h"
#include "data/read/file_names.h"
#include "data/records/csv.h"
#include "data/records/csv_start.h"
#include "data/records/json_records.h"
#include "data/records/parquet.h"

/* An empty file and a pointer of Git LFS get their own messages. */
static bool check_packed_as_named(const Input *input, Error *error)
{
    bool is_packed = input->is_archive || input->file.compression != PACKING_NONE;
    if (is_packed || !is_named_as_packed(input->name) || !input->size || is_lfs_pointer(input->block, input->size))
        return true;
    return refusal(
        error,
        "%s: named as a packed file, but it is not one, and may be a saved error page; download it again, or "
        "if it was unpacked on the way, rename it or set data.format to text, json or csv",
        input->name);
}

static bool check_is_no_table(const Input *input, const char *field, Error *error)
{
    if (input->is_archive || !starts_as_table(input->block, input->size, ",;\t", field))
        return true;
    return refusal(
        error,
        "%s: starts like a table with a column \"%s\", but is not named .csv or .tsv; set data.format=csv to "
        "learn that column, or data.format=text to learn the file as it is",
        input->name, field);
}

bool open_and_choose_format(Input *input, const char *path, const char *name, const ReadOptions *options,
                            ReadFormat *format, Error *error)
{
    *format = options->format != READ_AUTO ? options->format : format_by_name(name);
    if (!input_open(input, path, name, (InputOptions){*format == READ_PARQUET ? NULL : options->encoding}, error))
        return false;
    if (options->format != READ_AUTO)
        return true;
    if (*format == READ_AUTO)
        *format = starts_as_json_records(input->block, input->size) ? READ_JSON : READ_TEXT;
    if (*format == READ_PARQUET) /* pandas gives the name .parquet.gzip to a file that is compressed only inside */
        return true;
    return check_packed_as_named(input, error) &&
           (*format != READ_TEXT || check_is_no_table(input, options->field, error));
}

static bool read_text(Input *input, Documents *documents, Error *error)
{
    while (input->size)
        if (!documents_add(documents, input->block, input->size, error) || !input_next(input, error))
            return false;
    return documents_end(documents, error);
}

static bool read_records(const TextFile *file, Input *input, Records *records, Error *error)
{
    if (file->format == READ_PARQUET)
        return read_parquet(file->path, records, error);
    return file->format == READ_JSON ? read_json(input, records, error) : read_csv(input, records, error);
}

bool read_documents(const TextFile *file, Input *input, Records *records, Error *error)
{
    if (file->format == READ_TEXT)
        return read_text(input, records->documents, error);
    if (read_records(file, input, records, error) && records_check_skipped(records, error))
        return true;
    bool input_failed = file->format != READ_PARQUET && (input->is_malformed || (!input->size && !input->ended));
    if (error->kind != ERROR_REFUSED || input_failed)
        return false;
    if (file->is_forced)
        error_append(error, "; data.format chose this reader, as it does for every file, data.valid too");
    else if (file->format != READ_PARQUET)
        error_append(error, "; or set data.format=text to learn the file as it is, syntax and all");
    return false;
}
