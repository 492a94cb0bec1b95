/* The members of an archive, by name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *name;
    int file; /* the number of the file with its content, or -1 if it has none */
    uint64_t size;
} Member;

/* Zero it to start. */
typedef struct {
    Member **items;
    size_t count, room;
    size_t name_bytes; /* of all names */
    void *tree;
} Members;

/* Both ignore any "/" and "./" at the start of a name. */
Member *members_add(Members *members, const char *name); /* returns the member of that name, if there is one already */
const Member *members_find(const Members *members, const char *name);

void members_sort(Members *members); /* as a walk that sorts each folder by name would meet them */
void members_destroy(Members *members);
