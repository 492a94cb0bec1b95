/* Knows a data set by the names of its files: one with a `train` split, and perhaps `valid` and `test` splits. */
#pragma once

#include "data/folder/listing.h"

typedef enum { SET_NONE, SET_TRAIN, SET_VALID, SET_TEST, SET_SPLITS } SetSplit;

typedef struct {
    bool is_data_set;
    SetSplit held_out; /* SET_VALID, or else SET_TEST, or else SET_NONE */
    size_t root_size;  /* of the folders that all files but cards share, whose names say nothing about any one */
} DataSet;

/* It also marks twins: a train file and a valid or test file whose paths differ only in those words. */
DataSet data_set_of(Listing *listing);
SetSplit data_set_split_of(const DataSet *set, const Entry *entry);

/* Returns whether a file is in no split, although its name or its folder suggests that it is data. */
bool data_set_omits(const DataSet *set, const Entry *entry);
