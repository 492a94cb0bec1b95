/* Reads one column of a Parquet file, through DuckDB. Each row is a record. */
#pragma once

#include "data/records/records.h"

/* `path` must be a plain file, since Parquet is read from its end. It is taken as it stands, and never as a glob. */
bool read_parquet(const char *path, Records *records, Error *error);
