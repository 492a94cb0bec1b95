/* Parses a command line. A flag is `--name VALUE` or `--name=VALUE`, anywhere among the operands; `--` ends flags. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *name;  /* such as "--out" */
    const char *value; /* what --help calls the value, such as "FILE"; NULL for a switch */
    const char *help;
    bool repeats;
} Flag;

// clang-format off
#define JSON_FLAG {"--json", NULL, "print the result as JSON"}
#define QUIET_FLAG {"--quiet", NULL, "show no progress or notes, only warnings and errors"}
/* main() sets OpenMP's thread count from this flag, or to its default, before any command runs. */
#define THREADS_FLAG {"--threads", "N", "default: OMP_NUM_THREADS, else the CPUs that this process may use"}
// clang-format on

typedef struct {
    const Flag *flag;
    const char *value; /* "" for a switch */
} Option;

/* A parsed command line. The strings point into argv. */
typedef struct {
    Option *options; /* in the order given */
    const char **operands;
    int option_count, operand_count;
    bool help; /* --help or -h, after which nothing is parsed */
} Arguments;

bool arguments_parse(Arguments *arguments, const Flag *flags, int count, char **words, Error *error);
void arguments_destroy(Arguments *arguments); /* also after a failed parse */

bool flag_given(const Arguments *arguments, const char *name);
const char *flag_text(const Arguments *arguments, const char *name); /* NULL if not given */

/* Returns one value of a repeated flag, or NULL past the last. */
const char *flag_nth(const Arguments *arguments, const char *name, int index);

/* Returns the value, or NULL with a refusal if the flag is missing or empty. */
const char *flag_required(const Arguments *arguments, const char *name, Error *error);

/* These parse a number, and leave *value alone if the flag is not given. Ranges include both ends. */
bool flag_integer(const Arguments *arguments, const char *name, int64_t low, int64_t high, int64_t *value,
                  Error *error);
bool flag_seed(const Arguments *arguments, const char *name, uint64_t *value, Error *error);
bool flag_number(const Arguments *arguments, const char *name, double low, double high, double *value, Error *error);
