/* The one table of config keys. Parsing, --set, errors, config.json, the rules for resuming and docs/config.md all come
 * from it, so a new key is a field in Config and a row in config_keys.c. */
#pragma once

#include "trainer/config/config.h"

/* The comments give the field's type. */
typedef enum {
    KEY_INT,    /* int */
    KEY_STEPS,  /* int64_t */
    KEY_SEED,   /* uint64_t */
    KEY_NUMBER, /* double */
    KEY_SWITCH, /* bool */
    KEY_CHOICE, /* an enum, in the order of `choices` */
    KEY_TEXT,   /* ConfigText, as are the next two */
    KEY_PATH,
    KEY_SOURCE, /* a path, a URL or a name such as "builtin" */
} KeyType;

/* When a run that goes on from a state may have another value than the state has. */
typedef enum {
    CHANGE_IN_BRANCH,
    CHANGE_ANY_TIME,
    CHANGE_NEVER,
    CHANGE_IF_SAME_TOKENS, /* in a branch, or when the tokens turn out the same */
} KeyChange;

typedef struct {
    const char *name;
    size_t offset; /* in Config */
    KeyType type;
    const char *default_text, *llama_default_text; /* as for --set; the second only where it differs */
    double low, high;                              /* of KEY_INT, KEY_STEPS and KEY_NUMBER */
    bool excludes_low, excludes_high;
    bool shapes_tensors;
    KeyChange change;
    const char *const *choices; /* ends with NULL */
    const char *help;
} ConfigKey;

extern const ConfigKey config_keys[]; /* ends with {0} */

const ConfigKey *config_key_named(const char *name);       /* NULL if there is none */
const ConfigKey *config_first_key_in(const char *section); /* likewise */

/* One key's value. The caller frees what these return. */
bool key_store(const ConfigKey *key, Config *config, const cJSON *value, const char *folder, Error *error);
cJSON *key_parse(const ConfigKey *key, const char *text); /* what `--set key=text` means; key_store checks it */
cJSON *key_value(const ConfigKey *key, const Config *config);
char *key_range_text(const ConfigKey *key); /* such as "a whole number from 1 to 1024" */

bool key_differs(const ConfigKey *key, const Config *a, const Config *b);
void key_copy(const ConfigKey *key, Config *to, const Config *from); /* and marks it as given */

static inline void *key_field(const ConfigKey *key, const Config *config)
{
    return (char *)config + key->offset;
}

static inline bool key_is_given(const ConfigKey *key, const Config *config)
{
    return config->given[key - config_keys];
}

bool key_is_in(const ConfigKey *key,
               const char *section); /* "numerics.sums.norm" is in "numerics" and "numerics.sums" */

/* Refuses with "HOLDER has KEY OLD, not NEW", for the caller to append the way out. */
void refuse_change(const ConfigKey *key, const char *holder, const Config *old, const Config *wanted, Error *error);
