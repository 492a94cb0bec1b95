/* Writing a saved model in another program's format. export.c has the table of formats. */
#pragma once

#include "base/reporter.h"
#include "trainer/config/config.h"

typedef struct {
    const char *source; /* a run folder or a state file */
    bool take_last;     /* of a folder's states, even where the best is clearly better */
    const char *format, *path;
    const char *type;      /* of a GGUF file's matrices; NULL: the smallest that fits */
    const Config *changes; /* may give data.merges, and the config of a file that stores none */
    Reporter *reporter;
} ExportRequest;

/* The file appears whole or not at all. Returns what was written, as an object that the caller deletes. */
cJSON *export_model(const ExportRequest *request, Error *error);
