/* What a user may say about how a source's files are chosen and read. */
#pragma once

typedef enum { READ_AUTO, READ_TEXT, READ_JSON, READ_CSV, READ_PARQUET } ReadFormat;

/* The fields are the keys of the config's `data` section. A zeroed one has the defaults, and "" is the same as NULL. */
typedef struct {
    ReadFormat format;
    const char *field;             /* of a record; the default is "text" */
    const char *encoding;          /* iconv's name for it; a byte-order mark wins */
    const char *include, *exclude; /* globs for the files of a folder, separated by commas */
} ReadOptions;
