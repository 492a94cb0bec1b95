/* Prints results on standard output. A command may also write there directly, unchecked; main() checks at the end. */
#pragma once

#include "base/json.h"
#include "cli/flags.h"

/* Prints an object as JSON with --json, and otherwise as aligned lines: an inner object is indented, a list of objects
 * is a table, and a list of texts has a line for each. */
void print_result(const Arguments *arguments, const cJSON *result);

/* Prints and deletes a result. Returns false if it is NULL, so it can wrap a call that may fail. */
bool print_and_delete(const Arguments *arguments, cJSON *result);

/* The same, and with --json the result gets `warnings`: those of this command. Without it they are on standard error.
 */
bool print_with_warnings(const Arguments *arguments, cJSON *result);

/* Flushes, and returns false once any write has failed. The message is empty if the only cause is that the reader has
 * closed the pipe, as `head` does. */
bool output_flush(Error *error);

/* Ends a command: flushes, prints its error if it has one, and returns the status to exit with. */
int output_finish(int status, Error *error);
