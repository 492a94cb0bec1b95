/* The interface of a command. Each cli/NAME_command.c defines `const Command NAME_command`, and main.c lists them.
 * main.c also parses the flags, answers --help, prints any error, and checks that the output was written. */
#pragma once

#include "cli/flags.h"

/* The exit statuses other than 0 and the ErrorKinds. A signal's number is added to EXIT_SIGNAL. */
enum { EXIT_REJECT = 3, EXIT_INCONCLUSIVE = 4, EXIT_SIGNAL = 128 };

typedef struct Command Command;
struct Command {
    const char *name;
    const char *summary;            /* one line, for the list of commands */
    const char *usage;              /* what follows the name, such as "RUN [FLAG]..."; one form a line */
    const char *details;            /* an optional paragraph of --help */
    const char *example;            /* whole command lines */
    const Flag *flags;              /* ends with {0} */
    int min_operands, max_operands; /* words that are not flags */

    /* Returns the exit status. If that is an ErrorKind, the caller prints the error, unless its message is empty. */
    int (*run)(const Arguments *, Error *);

    const Command *const *subcommands; /* instead of flags and run, as in `hslm data fetch`; ends with NULL */
};

static inline int exit_status(bool ok, const Error *error)
{
    return ok ? 0 : (int)error->kind;
}
