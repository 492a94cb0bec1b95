/* Tells from one fstat that an open file still has the content that was last checked. The change time is compared too,
 * since a program can restore the modification time. A stamp that differs does not prove a change. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Start with it zeroed. */
typedef struct {
    struct stat stamp;
    double seen_at; /* by clock_seconds, when the stamp was first seen */
    bool trusted;   /* any write since the last check would have changed the stamp */
} FileWatch;

/* Call it before each check of the content, and zero the watch if that fails. */
void file_watch_renew(FileWatch *watch, int descriptor);

/* Call it after reading. If it returns true, the reads saw the content that was checked. */
bool file_watch_vouches(const FileWatch *watch, int descriptor);
