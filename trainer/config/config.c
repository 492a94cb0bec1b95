#include "trainer/config/config.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/suggestion.h"
#include "trainer/config/config_keys.h"

enum { VSA_TRITS = 1024, STEP_TOKENS_MAX = 1 << 30, SECTION_NAME_MAX = 64 };

static void store_default(const ConfigKey *key, Config *config)
{
    bool for_llama = key->llama_default_text && config->model.arch == ARCH_LLAMA;
    cJSON *value = key_parse(key, for_llama ? key->llama_default_text : key->default_text);
    Error impossible;
    key_store(key, config, value, NULL, &impossible);
    cJSON_Delete(value);
}

Config config_defaults(void)
{
    Config config = {0};
    for (const ConfigKey *key = config_keys; key->name; key++)
        store_default(key, &config);
    return config;
}

static const ConfigKey *find_key(const char *name, Error *error)
{
    const ConfigKey *key = config_key_named(name);
    if (key)
        return key;
    if (config_first_key_in(name)) {
        error_set(error, ERROR_REFUSED,
                  "\"%s\" is a section, so it holds keys such as \"%s\" and has no value of its own", name,
                  config_first_key_in(name)->name);
        return NULL;
    }
    Suggestion suggestion = suggestion_start(name);
    for (key = config_keys; key->name; key++)
        suggestion_offer(&suggestion, key->name);
    error_set(error, ERROR_REFUSED, "unknown key \"%.200s\"", name);
    suggestion_append(&suggestion, "`hslm train --help-config` lists the keys", error);
    return NULL;
}

static bool give(const ConfigKey *key, Config *config, const cJSON *value, const char *folder, Error *error)
{
    config->given[key - config_keys] = true;
    return key_store(key, config, value, folder, error);
}

/* An unknown section is entered too, so that the message has a whole key to compare with the known ones. But
 * each level holds a copy of the name, so a long one is not. */
static bool gather(Config *changes, const char *name, const cJSON *value, const char *folder, Error *error)
{
    bool may_be_section = config_first_key_in(name) || (value->child && strlen(name) <= SECTION_NAME_MAX);
    if (!cJSON_IsObject(value) || config_key_named(name) || !may_be_section) {
        const ConfigKey *key = find_key(name, error);
        if (key && key_is_given(key, changes))
            return refusal(error, "the key \"%s\" appears twice; keep one", name);
        return key && give(key, changes, value, folder, error);
    }
    bool ok = true;
    for (const cJSON *member = value->child; ok && member; member = member->next) {
        char *inner_name = format_text("%s.%s", name, member->string);
        ok = gather(changes, inner_name, member, folder, error);
        free(inner_name);
    }
    return ok;
}

bool config_set(Config *config, const char *key, const cJSON *value, const char *folder, Error *error)
{
    Config changes = {0};
    if (!gather(&changes, key, value, folder, error))
        return false;
    config_overlay(config, &changes);
    return true;
}

bool config_apply(Config *config, const cJSON *object, const char *folder, Error *error)
{
    if (!cJSON_IsObject(object))
        return refusal(error, "a config is a JSON object, such as {\"train\": {\"steps\": 100}}");
    Config changes = {0};
    for (const cJSON *member = object->child; member; member = member->next)
        if (!gather(&changes, member->string, member, folder, error))
            return false;
    config_overlay(config, &changes);
    return true;
}

bool config_set_text(Config *config, const char *name, const char *text, Error *error)
{
    const ConfigKey *key = find_key(name, error);
    if (!key)
        return false;
    cJSON *value = key_parse(key, text);
    bool ok = config_set(config, name, value, NULL, error);
    cJSON_Delete(value);
    return ok;
}

bool config_assign(Config *config, const char *assignment, Error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return refusal(error, "\"%s\" is not of the form KEY=VALUE, such as train.steps=100", assignment);
    char *name = format_text("%.*s", (int)(equals - assignment), assignment);
    bool ok = config_set_text(config, name, equals + 1, error);
    free(name);
    return ok;
}

bool config_replace_data(Config *config, const char *source, Error *error)
{
    Config defaults = config_defaults();
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_in(key, "data"))
            key_copy(key, config, &defaults);
    return config_set_text(config, "data.train", source, error);
}

void config_overlay(Config *config, const Config *changes)
{
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_given(key, changes))
            key_copy(key, config, changes);
}

static bool check_model(const ModelSpec *model, Error *error)
{
    if (model->embed % model->heads != 0)
        return refusal(error, "model.embed (%d) must be a multiple of model.heads (%d)", model->embed, model->heads);
    if (model->arch == ARCH_LLAMA && model->vsa)
        return refusal(error, "model.vsa must be false with model.arch llama, which has no VSA stream");
    if (model->arch == ARCH_LLAMA && model->embed / model->heads % 2 != 0)
        return refusal(error,
                       "model.embed / model.heads (%d / %d) must be even with model.arch llama, which rotates pairs",
                       model->embed, model->heads);
    if (model->vsa && model->embed > VSA_TRITS)
        return refusal(error, "model.embed (%d) can be at most %d with model.vsa; lower it or set model.vsa to false",
                       model->embed, VSA_TRITS);
    return true;
}

static bool check_at_most(const char *name, int value, const char *limit_name, int limit, Error *error)
{
    return value <= limit || refusal(error, "%s (%d) can be at most %s (%d)", name, value, limit_name, limit);
}

static bool check_training(const Config *config, Error *error)
{
    int context = config->model.context, batch = config->train.batch;
    if ((int64_t)batch * context > STEP_TOKENS_MAX)
        return refusal(error, "train.batch (%d) times model.context (%d) can be at most %d tokens", batch, context,
                       STEP_TOKENS_MAX);
    if (config->precision == PRECISION_F32 && (float)config->optimizer.eps == 0)
        return refusal(error, "optimizer.eps (%g) is 0 in f32; raise it", config->optimizer.eps);
    if (config->train.nudge && config->train.init[0])
        return refusal(error, "train.nudge moves random initial values, so it cannot go with train.init (--init)");
    return check_at_most("train.loss_positions", config->train.loss_positions, "model.context", context, error) &&
           check_at_most("eval.context", config->eval.context, "model.context", context, error) &&
           check_at_most("train.shards", config->train.shards, "train.batch", batch, error);
}

bool config_finish(Config *config, Error *error)
{
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key->llama_default_text && !key_is_given(key, config))
            store_default(key, config);
    return check_model(&config->model, error) && check_training(config, error);
}

static void add_nested(cJSON *object, const char *name, cJSON *value)
{
    const char *dot = strchr(name, '.');
    if (!dot) {
        cJSON_AddItemToObject(object, name, value);
        return;
    }
    char *section_name = format_text("%.*s", (int)(dot - name), name);
    cJSON *section = json_member(object, section_name);
    add_nested(section ? section : cJSON_AddObjectToObject(object, section_name), dot + 1, value);
    free(section_name);
}

cJSON *config_to_json(const Config *config)
{
    cJSON *object = cJSON_CreateObject();
    for (const ConfigKey *key = config_keys; key->name; key++)
        add_nested(object, key->name, key_value(key, config));
    return object;
}

cJSON *config_differences(const Config *a, const Config *b)
{
    cJSON *differences = cJSON_CreateObject();
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_differs(key, a, b)) {
            cJSON *pair = cJSON_AddArrayToObject(differences, key->name);
            cJSON_AddItemToArray(pair, key_value(key, a));
            cJSON_AddItemToArray(pair, key_value(key, b));
        }
    return differences;
}

EngineSpec config_engine_spec(const Config *config)
{
    Numerics numerics = config->numerics;
    numerics.seed = config->train.seed;
    return (EngineSpec){
        .model = config->model,
        .optimizer = config->optimizer,
        .precision = config->precision,
        .backend = config->backend,
        .batch = config->train.batch,
        .loss_positions = config->train.loss_positions,
        .attention_grad = config->train.attention_grad,
        .micro_batch = config->train.slice,
        .shards = config->train.shards,
        .numerics = numerics,
    };
}

DatasetRequest config_dataset_request(const Config *config)
{
    return (DatasetRequest){
        .train = config->data.train,
        .valid = config->data.valid,
        .merges_path = config->data.merges,
        .field = config->data.field,
        .vocab = (size_t)config->model.vocab,
    };
}

RoundSite config_first_rounded_site(const Config *config)
{
    RoundSite site = 0;
    while (site < ROUND_SITES && config->numerics.round[site] == FORMAT_NONE)
        site++;
    return site;
}

int config_eval_context(const Config *config)
{
    return config->eval.context ? config->eval.context : config->model.context;
}
