/* hslm's own state and weights files. They are safetensors files whose metadata has a checksum: the SHA-256 of the
 * whole file, taken with the checksum's own digits as zeros. */
#pragma once

#include "trainer/checkpoint/state.h"

/* Fills in an opened file, and checks its length, checksum and tensors. The message names no file. */
bool native_read(StateFile *file, int64_t file_size, Error *error);

/* Writes the engine's tensors from the start of a seekable stream, which the caller checks afterwards.
 * It deletes `metadata`, an object of strings. */
void native_write(FILE *stream, cJSON *metadata, Engine *engine, ModelParts parts);

/* Writes a state again if its config holds a URL's secrets, as one from release 0.1.0 may. The tensors stay as they
 * are. A damaged file is left alone. */
bool native_conceal_urls(const char *path, Error *error);
