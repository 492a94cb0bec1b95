#include "data/records/duckdb.h"

#include <dlfcn.h>

#include "base/memory.h"
#include "base/os/system.h"

/* DuckDB's header is not in every package of its library, so this file declares the part of its C interface that it
 * uses. Handles are opaque pointers, and a function that returns an int returns 0 on success. */

typedef struct {
    uint64_t unused_counts[3];
    void *unused_pointers[2], *internal;
} DuckdbResult;

/* A text of up to 12 bytes lies in the struct itself, from `prefix` on. */
typedef struct {
    uint32_t size;
    char prefix[4];
    const char *pointer;
} DuckdbString;

enum { INLINE_MAX = 12, COLUMNS_MAX = 2 };

#define FUNCTIONS(X)                                                                  \
    X(int, create_config, void **config)                                              \
    X(int, set_config, void *config, const char *name, const char *value)             \
    X(void, destroy_config, void **config)                                            \
    X(int, open_ext, const char *path, void **database, void *config, char **message) \
    X(void, free, void *message)                                                      \
    X(void, close, void **database)                                                   \
    X(int, connect, void *database, void **connection)                                \
    X(void, disconnect, void **connection)                                            \
    X(int, query, void *connection, const char *sql, DuckdbResult *result)            \
    X(int, prepare, void *connection, const char *sql, void **statement)              \
    X(const char *, prepare_error, void *statement)                                   \
    X(int, bind_varchar, void *statement, uint64_t parameter, const char *value)      \
    X(int, execute_prepared_streaming, void *statement, DuckdbResult *result)         \
    X(void, destroy_prepare, void **statement)                                        \
    X(const char *, result_error, DuckdbResult *result)                               \
    X(void, destroy_result, DuckdbResult *result)                                     \
    X(void *, fetch_chunk, DuckdbResult result)                                       \
    X(uint64_t, data_chunk_get_size, void *chunk)                                     \
    X(void *, data_chunk_get_vector, void *chunk, uint64_t column)                    \
    X(void, destroy_data_chunk, void **chunk)                                         \
    X(void *, vector_get_data, void *vector)                                          \
    X(uint64_t *, vector_get_validity, void *vector)

typedef struct {
#define DECLARE(type, name, ...) type (*name)(__VA_ARGS__);
    FUNCTIONS(DECLARE)
} Libduckdb;

typedef struct {
    const void *values;
    const uint64_t *present; /* a bit for each row; NULL if no value is null */
} DuckdbColumn;

struct Duckdb {
    Libduckdb call;
    void *database, *connection, *statement;
    DuckdbResult result;
    void *chunk; /* up to 2048 rows of the result */
    DuckdbColumn columns[COLUMNS_MAX];
    uint64_t row, rows; /* within the chunk */
    char *failure;
};

static bool find_functions(Libduckdb *call, void *library)
{
    bool found = true;
#define FIND(type, name, ...) found &= (call->name = (__typeof__(call->name))dlsym(library, "duckdb_" #name)) != NULL;
    FUNCTIONS(FIND)
    return found;
}

static bool load_library(Libduckdb *call, Error *error)
{
    void *library = system_load_library("libduckdb.so");
    if (library && find_functions(call, library))
        return true;
    return refusal(error,
                   "Parquet needs DuckDB's library, 1.3 or later, which cannot be loaded (%s); get it with `micromamba "
                   "create -p ~/duckdb -c conda-forge libduckdb`, or from DuckDB's own releases, and add its folder "
                   "to the loader's path, as in `export LD_LIBRARY_PATH=~/duckdb/lib`",
                   library ? "it is too old" : dlerror());
}

static bool configure(const Libduckdb *call, void *config)
{
    AUTO_FREE char *memory_limit = format_text("%dGiB", DUCKDB_MEMORY_GIB);
    const char *settings[][2] = {
        {"threads", "1"},
        {"preserve_insertion_order", "true"},
        {"memory_limit", memory_limit},
        {"enable_external_file_cache", "false"}, /* or it would keep what it has read */
        {"temp_directory", ""},                  /* or it would spill into the working folder */
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
    };
    for (size_t i = 0; i < LENGTH(settings); i++)
        if (call->set_config(config, settings[i][0], settings[i][1]) != 0)
            return false;
    return true;
}

/* Left alone, DuckDB holds many chunks, since its buffer does not count the bytes of texts. Version 2 also reads whole
 * row groups ahead on other threads. A version that does not know a setting has no need of it. */
static void stop_working_ahead(const Duckdb *self)
{
    static const char *const statements[] = {"SET streaming_buffer_size = '1KB'", "SET async_threads = 0",
                                             "SET read_ahead_depth = 0", "SET disable_parquet_prefetching = true"};
    for (size_t i = 0; i < LENGTH(statements); i++)
        self->call.query(self->connection, statements[i], NULL);
}

static bool open_database(Duckdb *self, Error *error)
{
    const Libduckdb *call = &self->call;
    void *config = NULL;
    char *message = NULL;
    bool ok = call->create_config(&config) == 0 && configure(call, config) &&
              call->open_ext(NULL, &self->database, config, &message) == 0 &&
              call->connect(self->database, &self->connection) == 0;
    if (!ok)
        error_set(error, ERROR_FAILED, "DuckDB could not start (%s); Parquet needs its version 1.3 or later",
                  message ? message : "it refused a setting");
    call->free(message);
    call->destroy_config(&config);
    return ok;
}

Duckdb *duckdb_start(Error *error)
{
    Libduckdb call;
    if (!load_library(&call, error))
        return NULL;
    AUTO(duckdb_stop) Duckdb *self = allocate(1, sizeof *self);
    self->call = call;
    if (!open_database(self, error))
        return NULL;
    stop_working_ahead(self);
    return TAKE(self);
}

static void end_query(Duckdb *self)
{
    self->call.destroy_data_chunk(&self->chunk);
    self->call.destroy_result(&self->result);
    self->call.destroy_prepare(&self->statement);
    self->row = self->rows = 0;
}

void duckdb_stop(Duckdb **self)
{
    Duckdb *stopped = TAKE(*self);
    if (!stopped)
        return;
    end_query(stopped);
    stopped->call.disconnect(&stopped->connection);
    stopped->call.close(&stopped->database);
    free(stopped->failure);
    free(stopped);
}

static void keep_failure(Duckdb *self, const char *message)
{
    self->failure = copy_text(message ? message : "no reason given");
}

void duckdb_select(Duckdb *self, const char *sql, const char *parameter)
{
    const Libduckdb *call = &self->call;
    if (self->failure)
        return;
    end_query(self);
    if (call->prepare(self->connection, sql, &self->statement) != 0 ||
        call->bind_varchar(self->statement, 1, parameter) != 0)
        keep_failure(self, call->prepare_error(self->statement));
    else if (call->execute_prepared_streaming(self->statement, &self->result) != 0)
        keep_failure(self, call->result_error(&self->result));
}

static bool next_chunk(Duckdb *self)
{
    const Libduckdb *call = &self->call;
    call->destroy_data_chunk(&self->chunk);
    self->chunk = call->fetch_chunk(self->result);
    self->row = 0;
    self->rows = self->chunk ? call->data_chunk_get_size(self->chunk) : 0;
    if (!self->chunk && call->result_error(&self->result)) /* a stream that fails looks as if it had ended */
        keep_failure(self, call->result_error(&self->result));
    for (size_t i = 0; self->rows && i < COLUMNS_MAX; i++) {
        void *vector = call->data_chunk_get_vector(self->chunk, i);
        if (vector)
            self->columns[i] = (DuckdbColumn){call->vector_get_data(vector), call->vector_get_validity(vector)};
    }
    return self->rows > 0;
}

bool duckdb_next_row(Duckdb *self)
{
    return !self->failure && (++self->row < self->rows || next_chunk(self));
}

const char *duckdb_failure(const Duckdb *self)
{
    return self->failure;
}

static bool is_null(const Duckdb *self, size_t column)
{
    const uint64_t *present = self->columns[column].present;
    return present && !(present[self->row / 64] >> self->row % 64 & 1);
}

int64_t duckdb_row_integer(const Duckdb *self, size_t column)
{
    const int64_t *values = self->columns[column].values;
    return is_null(self, column) ? 0 : values[self->row];
}

const char *duckdb_row_text(const Duckdb *self, size_t column, size_t *size)
{
    *size = 0;
    if (is_null(self, column))
        return NULL;
    const DuckdbString *text = (const DuckdbString *)self->columns[column].values + self->row;
    *size = text->size;
    return text->size <= INLINE_MAX ? (const char *)text + offsetof(DuckdbString, prefix) : text->pointer;
}
