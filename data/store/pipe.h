/* Tells sources whose text cannot be read a second time. */
#pragma once

#include <stdbool.h>

/* True for a FIFO, and for the name of a descriptor, such as /dev/stdin or a process substitution, whatever that leads
 * to now. It opens nothing. */
bool path_is_pipe(const char *path);
