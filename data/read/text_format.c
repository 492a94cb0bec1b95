#include "data/read/text_format.h"

#include "data/read/file_names.h"
#include "data/records/csv.h"
#include "data/records/json_records.h"
#include "data/records/parquet.h"

bool open_and_choose_format(Input *input, const char *path, const char *name, const ReadOptions *options,
                            ReadFormat *format, Error *error)
{
    *format = options->format != READ_AUTO ? options->format : format_by_name(name);
    if (!input_open(input, path, name, (InputOptions){*format == READ_PARQUET ? NULL : options->encoding}, error))
        return false;
    if (*format == READ_AUTO)
        *format = starts_as_json_records(input->block, input->size) ? READ_JSON : READ_TEXT;
    return true;
}

static bool read_text(Input *input, Documents *documents, Error *error)
{
    while (input->size)
        if (!documents_add(documents, input->block, input->size, error) || !input_next(input, error))
            return false;
    return documents_end(documents, error);
}

bool read_documents(const TextFile *file, Input *input, Records *records, Error *error)
{
    if (file->format == READ_TEXT)
        return read_text(input, records->documents, error);
    if (file->format == READ_PARQUET)
        return read_parquet(file->path, records, error) && records_check_skipped(records, error);
    bool ok = file->format == READ_JSON ? read_json(input, records, error) : read_csv(input, records, error);
    if (ok && records_check_skipped(records, error))
        return true;
    bool input_failed = input->is_malformed || (!input->size && !input->ended);
    if (error->kind == ERROR_REFUSED && !input_failed)
        error_append(error, "; or set data.format=text to learn the file as it is, syntax and all");
    return false;
}
