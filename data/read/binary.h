#pragma once

#include <stddef.h>

/* What a file is, such as "a PDF file", going by its first bytes; NULL if it is text. Text may hold stray control
 * characters or any amount of invalid UTF-8, but not much of both. */
const char *binary_kind(const char *start, size_t size);
