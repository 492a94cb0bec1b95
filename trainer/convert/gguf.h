/* Exports a `llama` model as a GGUF file that llama.cpp runs. docs/export.md describes it. */
#pragma once

#include "trainer/checkpoint/saved_model.h"
#include "trainer/convert/export.h"

/* Writes the model from the start of a seekable stream, and adds the chosen "type" and "tokenizer" to `result`. The
 * caller checks the stream for write errors. */
bool gguf_write(FILE *stream, const SavedModel *model, const ExportRequest *request, cJSON *result, Error *error);

/* Whether this is a GGUF file that hslm wrote, judging by its first keys. */
bool is_gguf_export(const char *path);
