/* Tells from a file's first bytes whether it is compressed or an archive. Plain text thus never loads libarchive. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { PACKING_NONE, PACKING_GZIP, PACKING_ZSTD, PACKING_XZ, PACKING_BZIP2, PACKING_ZIP, PACKING_TAR } Packing;

enum { PACKING_HEAD_SIZE = 512 };

/* `head` is the first PACKING_HEAD_SIZE bytes of the file called `name`, or all of a shorter one. A signature that is
 * cut short or has one wrong bit counts too, so that such a file is refused as damaged and not read as text. */
Packing packing_of(const char *head, size_t size, const char *name);

const char *packing_name(Packing packing); /* such as "gzip" */
bool packing_is_archive(Packing packing);  /* zip and tar, which hold files */
