/* T27S, the state format of the original HSLM trainer. docs/formats.md describes it. */
#pragma once

#include "trainer/checkpoint/state.h"

bool looks_like_t27s(const char first_bytes[4]);

/* Fills in an opened file from its header, and checks its length and digest. The message names no file. */
bool t27s_read(StateFile *file, int64_t file_size, Error *error);

/* Writes from the start of a seekable stream, unchecked. Refuses what the format cannot count. */
bool t27s_write(FILE *stream, const State *state, Engine *engine, Error *error);
