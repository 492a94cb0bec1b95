/* Tells binary files from text. */
#pragma once

#include <stddef.h>

/* Judges a file by its first bytes. Returns what it is, such as "a PDF file", or NULL if it is text. Text may hold
 * stray control characters or any amount of invalid UTF-8, but not much of both. */
const char *binary_kind(const char *start, size_t size);
