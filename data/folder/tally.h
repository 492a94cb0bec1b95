/* Counts what became of a folder's files, tells the user, and refuses a folder of which too little is read. */
#pragma once

#include "data/folder/contents.h"
#include "data/folder/data_set.h"

/* Files that were treated alike, for a message. */
typedef struct {
    size_t count;
    char *names; /* the first few */
} Group;

/* Zero it to start. */
typedef struct {
    SetSplit split; /* that is taken from a data set, or SET_NONE */
    Group groups[CONTENT_KINDS], omitted, left_out;
    Group unreadable;               /* binary files whose names suggest that they hold text */
    Group named_as_held_out;        /* taken for training from a folder that is no data set */
    size_t other_count;             /* cards, and the other splits */
    uint64_t text_size, shard_size; /* of what is taken, but for cards; of the shards that lack the field */
    Error missing_field;            /* what the largest file that lacks the field was refused with */
    uint64_t missing_field_size;
    ReadFormat last_format; /* by name, of the last file taken */
    bool has_mixed_formats, has_arrow;
    bool has_binary_data; /* a file that is neither text nor named as media */
} FileTally;

void group_add(Group *group, const Entry *entry);
void tally_add(FileTally *tally, const Entry *entry, Contents contents, const Error *cause); /* from take_if_text */
bool tally_report(const FileTally *tally, const Listing *listing, const char *name, Reporter *reporter, Error *error);
void tally_destroy(FileTally *tally);
