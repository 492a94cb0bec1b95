#include "data/fetch/lfs.h"

#include <stdio.h>
#include <string.h>

bool is_lfs_pointer(const char *bytes, size_t size)
{
    static const char first_line[] = "version https://git-lfs.github.com/spec/";
    if (size < strlen(first_line) || size >= LFS_POINTER_MAX || memcmp(bytes, first_line, strlen(first_line)) != 0)
        return false;
    char text[LFS_POINTER_MAX];
    snprintf(text, sizeof text, "%.*s", (int)size, bytes);
    return strstr(text, "\noid ") && strstr(text, "\nsize ");
}
