/* Reads CSV and TSV. Each row under the header is a record, with its text in one column. */
#pragma once

#include "data/records/records.h"
#include "data/unpack/input.h"

/* Reads an open input to its end. */
bool read_csv(Input *input, Records *records, Error *error);
