/* Errors. A function that can fail returns false or NULL and fills the caller's Error; only cli/ prints one or exits.
 * A message says what went wrong, why, and what the user can do about it. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The values are the program's exit statuses. */
typedef enum { ERROR_NONE = 0, ERROR_FAILED = 1, ERROR_REFUSED = 2 } ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[2048];
} Error;

PRINTF_LIKE(3) void error_set(Error *error, ErrorKind kind, const char *format, ...);
PRINTF_LIKE(2) void error_prepend(Error *error, const char *format, ...);
PRINTF_LIKE(2) void error_append(Error *error, const char *format, ...);

/* These set the error and evaluate to false, as in `return failure(...)`. They are macros so that compilers and
 * analysers can see the false. */
#define failure(error, ...) (error_set(error, ERROR_FAILED, __VA_ARGS__), error_result())  /* the work went wrong */
#define refusal(error, ...) (error_set(error, ERROR_REFUSED, __VA_ARGS__), error_result()) /* the input is wrong */

static inline bool error_result(void)
{
    return false;
}
