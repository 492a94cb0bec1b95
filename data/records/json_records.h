/* Reads JSON Lines and JSON arrays. A record is a string, or an object with its text in one field. */
#pragma once

#include "data/records/records.h"
#include "data/unpack/input.h"

/* Reads an open input to its end. */
bool read_json(Input *input, Records *records, Error *error);

/* Returns whether a file's first block starts as objects, as lines of strings, or as a list of either. */
bool starts_as_json_records(const char *text, size_t size);
