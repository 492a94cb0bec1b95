/* What the arms train and are scored on, kept in data.json so that a finished study needs the data no more. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "data/ngram.h"
#include "study/run/phases.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/config/config_keys.h"
#include "trainer/infer/scoring.h"
#include "trainer/loop/resuming.h"

enum { DATA_FORMAT = 1, FINAL_TOKENS_MAX = 1 << 18 };

static bool open_dataset(Dataset *dataset, const Config *config, Reporter *reporter, Error *error)
{
    DatasetRequest request = config_dataset_request(config);
    if (!config->train.init[0])
        return dataset_open(dataset, &request, reporter, error);
    StateFile from; /* whose tokenizer the runs will take */
    bool ok = state_open(&from, config->train.init, error) &&
              open_data_after(dataset, config, &from, START_INIT, reporter, error);
    state_close(&from);
    return ok;
}

static bool gather_facts(DataFacts *facts, const Config *config, Reporter *reporter, Error *error)
{
    Dataset dataset;
    if (!open_dataset(&dataset, config, reporter, error))
        return false;
    NgramLosses losses = {0};
    bool ok = ngram_losses(&dataset.train, &dataset.valid, &losses, error);
    *facts = (DataFacts){"",
                         dataset.train.digest,
                         dataset.valid.digest,
                         (int64_t)dataset.train.count,
                         (int64_t)dataset.valid.count,
                         losses.bigram};
    snprintf(facts->name, sizeof facts->name, "%s", dataset.description);
    dataset_close(&dataset);
    return ok;
}

static FinalWindows choose_final_windows(const Plan *plan, int64_t tokens)
{
    int control = config_eval_context(&plan->arms[ARM_CONTROL].config);
    int candidate = config_eval_context(&plan->arms[ARM_CANDIDATE].config);
    int context = control < candidate ? control : candidate;
    return (FinalWindows){(int64_t)windows_to_cover((uint64_t)tokens, context, FINAL_TOKENS_MAX), context};
}

static bool arms_name_same_data(const Plan *plan)
{
    const Config *a = &plan->arms[ARM_CONTROL].config, *b = &plan->arms[ARM_CANDIDATE].config;
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_in(key, "data") && key_differs(key, a, b))
            return false;
    return a->model.vocab == b->model.vocab && strcmp(a->train.init, b->train.init) == 0;
}

bool data_prepare(Study *study, bool known, Error *error)
{
    DataFacts *kept = study->evidence.data, facts[2];
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        if (arm == ARM_CANDIDATE && arms_name_same_data(&study->plan))
            facts[arm] = facts[ARM_CONTROL];
        else if (!gather_facts(&facts[arm], &study->plan.arms[arm].config, study->reporter, error))
            return false;
        if (!known)
            kept[arm] = facts[arm];
        if (!data_facts_match(&kept[arm], &facts[arm].train_sha256, &facts[arm].valid_sha256))
            return refusal(error,
                           "%s: the tokens have changed since this study began; put the data back, or use a new --out",
                           facts[arm].name);
    }
    if (!known)
        study->evidence.final_windows = choose_final_windows(&study->plan, kept[ARM_CONTROL].valid_tokens);
    return digests_equal(&kept[ARM_CONTROL].valid_sha256, &kept[ARM_CANDIDATE].valid_sha256) ||
           refusal(error, "the arms have different tokenizers or held-out text, so their losses do not compare; give "
                          "both the same data.valid, data.merges and model.vocab");
}

bool data_save(const Study *study, Error *error)
{
    cJSON *root = cJSON_CreateObject();
    json_add_integer(root, "format", DATA_FORMAT);
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        cJSON_AddItemToObject(root, arm_names[arm], data_facts_to_json(&study->evidence.data[arm]));
    json_add_integer(root, "final_windows", study->evidence.final_windows.count);
    json_add_integer(root, "final_context", study->evidence.final_windows.context);
    return folder_save_json(study, STUDY_DATA, root, error);
}

bool data_load(Study *study, Error *error)
{
    Evidence *evidence = &study->evidence;
    char *path = path_join(study->folder, STUDY_DATA);
    cJSON *root = json_read_file(path, error);
    bool ok = json_number(root, "format") == DATA_FORMAT &&
              json_to_int64(json_member(root, "final_windows"), &evidence->final_windows.count) &&
              json_to_int64(json_member(root, "final_context"), &evidence->final_windows.context);
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        ok = ok && data_facts_from_json(&evidence->data[arm], json_member(root, arm_names[arm]));
    if (!ok)
        error_set(error, ERROR_REFUSED, "%s: damaged, or from a later hslm; delete it, and it is made again", path);
    cJSON_Delete(root);
    free(path);
    return ok;
}
