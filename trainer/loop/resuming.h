/* What a run may change when it goes on from a state, and how it finds its data again. */
#pragma once

#include "data/dataset.h"
#include "trainer/checkpoint/state.h"

typedef enum {
    START_FRESH,
    START_INIT,   /* a new run from a state's weights */
    START_BRANCH, /* a state goes on in another folder */
    START_RESUME, /* in place, by --resume */
    START_AGAIN,  /* in place, by the same command */
} StartKind;

/* Mends each path of `config` that leads nowhere but has the file name of the stored one: it becomes the stored path,
 * or the place that this has moved to along with the run. The stored config follows, so that no change shows. A new
 * folder may be meant to have other data, so there only inherited paths are mended. */
void find_moved_paths(Config *config, StateFile *from, StartKind kind);

/* Refuses a key that this kind of start may not change, naming it. */
bool check_changes(const Config *config, const StateFile *from, StartKind kind, Error *error);

/* Opens the config's data with the state's tokenizer, and in place refuses other tokens than the state's. */
bool open_data_after(Dataset *data, const Config *config, const StateFile *from, StartKind kind, Reporter *reporter,
                     Error *error);

/* Appends what to do about a folder that holds another run than the one asked for. */
void advise_another_folder(const StateFile *own, Error *error);
