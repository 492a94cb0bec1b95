/* A `llama` model as a GGUF file that llama.cpp runs. docs/export.md describes it. */
#pragma once

#include "trainer/checkpoint/saved_model.h"
#include "trainer/convert/export.h"

/* Writes from the start of a seekable stream, unchecked, and adds what it chose to `result`. */
bool gguf_write(FILE *stream, const SavedModel *model, const ExportRequest *request, cJSON *result, Error *error);

bool is_gguf_export(const char *path); /* a GGUF file that hslm wrote, by its first keys */
