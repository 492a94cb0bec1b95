/* Opening a state's data again: its text is split as it was then, and what came through a pipe is taken from the cache.
 */
#pragma once

#include "data/dataset.h"
#include "trainer/checkpoint/state.h"

/* Fills in request->earlier, for the parts from `first` on; destroy that after a failure too. `config` is the one that
 * the request was made from. A pipe is read only if `given`, which may be NULL, gives its key. */
bool find_earlier_data(DatasetRequest *request, const StateFile *from, const Config *config, const Config *given,
                       Part first, Error *error);

/* For messages about sources that gave release 0.1.0 other tokens than they give now. */
#define MISREAD_SOURCES                                                                                         \
    "JSON arrays, CSV, <|endoftext|> within a line, and folders with a README beside data, a held-out file or " \
    "bytecode"
