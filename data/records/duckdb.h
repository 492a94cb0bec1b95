/* Streams the results of SQL queries from DuckDB, whose library is loaded on first use and stays loaded. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { DUCKDB_MEMORY_GIB = 4 };

/* An empty database in memory, with one query at a time. It uses no other thread, loads no extension and writes no
 * file. */
typedef struct Duckdb Duckdb;

Duckdb *duckdb_start(Error *error); /* if the library is missing, the refusal says how to get it */
void duckdb_stop(Duckdb **self);

/* Starts a query that has one parameter, $1, and one or two columns. It ends the query before it. */
void duckdb_select(Duckdb *self, const char *sql, const char *parameter);

/* Moves to the next row. It returns false at the end, and once a query has failed. */
bool duckdb_next_row(Duckdb *self);
const char *duckdb_failure(const Duckdb *self); /* DuckDB's message, or NULL if no query has failed */

/* These read a column of the current row, which must be of type BIGINT or VARCHAR. Null gives 0 or NULL. A text has no
 * NUL after it, and lasts until the next row. */
int64_t duckdb_row_integer(const Duckdb *self, size_t column);
const char *duckdb_row_text(const Duckdb *self, size_t column, size_t *size);
