/* All that a run needs to go on bit for bit, as the readers of each format fill it in. */
#pragma once

#include <stdio.h>

#include "base/sha256.h"
#include "tokenizer/tokenizer.h"
#include "trainer/config/config.h"

/* What a state holds beside its tensors. */
typedef struct {
    Config config;
    Schedule schedule;
    uint64_t window_stream;
    int64_t numerics_version;

    /* Of the last update, for an evaluation that is made up later. NaN at step 0, and where a T27S file does not say.
     */
    double train_loss, lr, grad_norm, flipped_share, tok_per_s;
    double train_seconds; /* over all of the run's processes */

    Digest digest, train_sha256, valid_sha256;
    Tokenizer *tokenizer; /* the StateFile's or the run's Dataset's; NULL for token files that came with none */

    ConfigText folder; /* where the run was, to find data that has moved along with it */
    ConfigText parent; /* the state that this run branched from, or "" */
    Digest parent_checksum;
} State;

State state_at_start(const Config *config);
uint64_t first_window_stream(uint64_t seed);

/* An open state or T27S file, already checked against its checksum. A T27S file has no config, merges or hashes, so
 * those are defaults, NULL and empty. */
typedef struct {
    State state;
    char *path; /* NULL while closed */
    FILE *stream;
    bool is_t27s;
    bool weights_only; /* from `hslm export --format safetensors`: of the state, only the model, step, digest and merges
                        */
    Digest checksum;   /* tells one state from another */
    size_t parameters;
    int tensors;
    int64_t tensors_at; /* where the groups begin; their precision is state.config's */
} StateFile;
