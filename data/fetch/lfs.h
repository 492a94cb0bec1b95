/* Git LFS keeps a large file apart from its repository, and leaves a pointer of a few lines in its place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { LFS_POINTER_MAX = 1024 }; /* a pointer is smaller than this, by the format's definition */

/* `bytes` is a whole file, or at least its first LFS_POINTER_MAX bytes. */
bool is_lfs_pointer(const char *bytes, size_t size);
