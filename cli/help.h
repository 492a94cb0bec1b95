/* Prints --help. The man pages and the bash completion in packaging/ parse this layout. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* `path` is the words that name the command, such as "hslm data fetch". */
void print_help(FILE *stream, const char *path, const Command *command);
