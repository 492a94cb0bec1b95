/* T27S, the state format of the original HSLM trainer. docs/formats.md describes it. */
#pragma once

#include "trainer/checkpoint/state.h"

bool looks_like_t27s(const char first_bytes[4]);

/* Fills in an opened file, and checks its length and digest. T27S stores no config, so the state gets the defaults and
 * the keys that are given in `stated`, which may be NULL. The message names no file. */
bool t27s_read(StateFile *file, int64_t file_size, const Config *stated, Error *error);

/* Writes from the start of a seekable stream, which the caller checks. Refuses counts past 32 bits. */
bool t27s_write(FILE *stream, const State *state, Engine *engine, Error *error);
