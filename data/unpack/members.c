#include "data/unpack/members.h"

#include <search.h>

#include "base/memory.h"

static const char *without_root(const char *name)
{
    while (name[0] == '/' || (name[0] == '.' && name[1] == '/'))
        name++;
    return name;
}

/* A slash ends a folder's name, so it sorts before every other byte. */
static int rank(char byte)
{
    if (byte == '/')
        return 1;
    return byte ? (unsigned char)byte + 1 : 0;
}

static int compare_members(const void *first, const void *second)
{
    const char *a = ((const Member *)first)->name, *b = ((const Member *)second)->name;
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return rank(*a) - rank(*b);
}

static int compare_items(const void *first, const void *second)
{
    return compare_members(*(Member *const *)first, *(Member *const *)second);
}

const Member *members_find(const Members *members, const char *name)
{
    Member *const *found = tfind(&(Member){(char *)without_root(name)}, &members->tree, compare_members);
    return found ? *found : NULL;
}

Member *members_add(Members *members, const char *name)
{
    Member *member = (Member *)members_find(members, name);
    if (member)
        return member;
    if (members->count == members->room) {
        members->room = 2 * members->room + 1;
        members->items = reallocate(members->items, members->room, sizeof(Member *));
    }
    member = members->items[members->count++] = allocate(1, sizeof *member);
    member->name = copy_text(without_root(name));
    members->name_bytes += strlen(member->name);
    if (!tsearch(member, &members->tree, compare_members))
        abort(); /* out of memory, as in allocate() */
    return member;
}

void members_sort(Members *members)
{
    if (members->count)
        qsort(members->items, members->count, sizeof(Member *), compare_items);
}

void members_destroy(Members *members)
{
    for (size_t i = 0; i < members->count; i++) {
        tdelete(members->items[i], &members->tree, compare_members);
        free(members->items[i]->name);
        free(members->items[i]);
    }
    free(members->items);
    *members = (Members){0};
}
