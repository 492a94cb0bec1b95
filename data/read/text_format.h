/* Chooses a file's format, and reads the file in it. */
#pragma once

#include <sys/stat.h>

#include "data/read/read_options.h"
#include "data/records/records.h"
#include "data/unpack/input.h"

typedef struct {
    char *path, *name;  /* the name is for messages, and has the extension */
    ReadFormat format;  /* never READ_AUTO */
    struct stat status; /* when it was found, to notice a later change */
    bool is_forced;     /* data.format chose the format, and the name would not have */
} TextFile;

/* Opens a file, and sets *format by data.format, or else by the name's extension. Any other file is JSON if it starts
 * as JSON records, and otherwise text. Without data.format, it refuses a text that starts as a table, and a file that
 * is packed only in name. Close the input after a failure too. */
bool open_and_choose_format(Input *input, const char *path, const char *name, const ReadOptions *options,
                            ReadFormat *format, Error *error);

/* Writes the file's documents to records->documents. `input` is open on the file, except for Parquet. */
bool read_documents(const TextFile *file, Input *input, Records *records, Error *error);
