/* Everything that decides a run. A Config is a plain value: copy it freely, and free nothing.
 * Start from config_defaults or config_load, apply changes, then call config_finish. */
#pragma once

#include "base/json.h"
#include "data/dataset.h"
#include "trainer/engine/engine.h"

enum { CONFIG_KEYS_MAX = 128, CONFIG_TEXT_SIZE = 4096 };

typedef char ConfigText[CONFIG_TEXT_SIZE]; /* "" when left out; a path is absolute */

typedef struct {
    ModelSpec model;
    struct {
        uint64_t seed, nudge;
        int64_t steps;
        int batch, loss_positions, slice, shards;
        AttentionGrad attention_grad;
        ConfigText init;
    } train;
    OptimizerSpec optimizer;
    struct {
        int64_t every;
        int windows, context;
    } eval;
    struct {
        int64_t every;
        double seconds;
        int keep;
        bool best;
    } checkpoint;
    struct {
        ConfigText train, valid, merges, field;
    } data;
    Numerics numerics; /* but for its seed, which is train.seed */
    Precision precision;
    BackendKind backend;
    bool given[CONFIG_KEYS_MAX]; /* by row of config_keys: set by someone, as opposed to left at its default */
} Config;

Config config_defaults(void);

/* The file `name` relative to `folder` (NULL: the working folder), or else the shipped config of that name, such as
 * "release.json" or "studies/small.json". The caller frees the path. */
char *config_find(const char *name, const char *folder, Error *error);

bool config_read(Config *config, const char *path, Error *error);                     /* the defaults, then this file */
bool config_load(Config *config, const char *name, const char *folder, Error *error); /* config_find and config_read */

/* In these, paths are relative to `folder` (NULL: the working folder). A message names the key but no file. */
bool config_apply(Config *config, const cJSON *object, const char *folder, Error *error); /* nested or dotted keys */
bool config_set(Config *config, const char *key, const cJSON *value, const char *folder, Error *error);

/* As typed on a command line, where text needs no quotes. */
bool config_set_text(Config *config, const char *key, const char *text, Error *error);
bool config_assign(Config *config, const char *assignment, Error *error);   /* "key=value" */
bool config_replace_data(Config *config, const char *source, Error *error); /* the whole section, as --data does */

/* Takes the keys that are given in `changes`. */
void config_overlay(Config *config, const Config *changes);

/* Fills in the defaults that depend on the architecture, and checks the keys against each other. It may be called again
 * after more changes. */
bool config_finish(Config *config, Error *error);

/* The caller deletes these. */
cJSON *config_to_json(const Config *config);                 /* every key, nested, as in config.json */
cJSON *config_differences(const Config *a, const Config *b); /* {"precision": ["f64", "f32"], ...}, in table order */

EngineSpec config_engine_spec(const Config *config);
DatasetRequest config_dataset_request(const Config *config); /* points into the config */
int config_eval_context(const Config *config);               /* with 0 resolved */

RoundSite config_first_rounded_site(const Config *config); /* ROUND_SITES if no tensor is rounded */

const char *precision_name(Precision precision);
const char *backend_name(BackendKind backend);
