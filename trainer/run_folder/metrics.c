#include "trainer/run_folder/metrics.h"

#include <math.h>

#include "base/files.h"
#include "trainer/run_folder/run_files.h"

#define NUMBER(field) #field, offsetof(EvalEvent, field)

static const struct {
    const char *key;
    size_t offset;
    bool needs_a_step;
} eval_numbers[] = {
    {NUMBER(valid_last_loss)},
    {NUMBER(valid_full_loss)},
    {NUMBER(perplexity)},
    {NUMBER(bits_per_byte)},
    {NUMBER(train_loss), .needs_a_step = true},
    {NUMBER(lr), .needs_a_step = true},
    {NUMBER(grad_norm), .needs_a_step = true},
    {NUMBER(zero_share)},
    {NUMBER(flipped_share), .needs_a_step = true},
    {NUMBER(tok_per_s), .needs_a_step = true},
    {NUMBER(train_seconds)},
    {NUMBER(peak_rss_kb)},
};

cJSON *eval_event_to_json(const EvalEvent *eval)
{
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "event", "eval");
    json_add_integer(event, "step", eval->step);
    for (size_t i = 0; i < LENGTH(eval_numbers); i++) {
        double number = *(const double *)((const char *)eval + eval_numbers[i].offset);
        if (eval->step > 0 || !eval_numbers[i].needs_a_step)
            cJSON_AddNumberToObject(event, eval_numbers[i].key, number);
    }
    cJSON_AddStringToObject(event, "digest", eval->digest.hex);
    return event;
}

/* An evaluation replaces those of its own and later steps, which a resumed run takes again. */
static void add_eval(Metrics *metrics, const cJSON *event, int64_t step)
{
    size_t count = metrics->eval_count;
    while (count > 0 && metrics->evals[count - 1].step >= step)
        count--;
    if ((count & (count - 1)) == 0) /* room doubles at each power of two */
        metrics->evals = reallocate(metrics->evals, 2 * count + 1, sizeof(EvalEvent));
    EvalEvent *eval = &metrics->evals[count];
    metrics->eval_count = count + 1;
    *eval = (EvalEvent){.step = step};
    for (size_t i = 0; i < LENGTH(eval_numbers); i++)
        *(double *)((char *)eval + eval_numbers[i].offset) = json_number(event, eval_numbers[i].key);
    const char *digest = json_text(event, "digest");
    snprintf(eval->digest.hex, sizeof eval->digest.hex, "%s", digest ? digest : "");
}

static void replace(cJSON **kept, const cJSON *event)
{
    cJSON_Delete(*kept);
    *kept = cJSON_Duplicate(event, true);
}

void metrics_add(Metrics *metrics, const cJSON *event)
{
    const char *kind = json_text(event, "event");
    if (strcmp(kind, "eval") == 0)
        add_eval(metrics, event, event_step(event));
    if (strcmp(kind, "start") == 0) {
        replace(&metrics->start, event);
        replace(&metrics->warnings, NULL);
    }
    if (strcmp(kind, "warning") == 0) {
        if (!metrics->warnings)
            metrics->warnings = cJSON_CreateArray();
        cJSON_AddItemToArray(metrics->warnings, cJSON_Duplicate(event, true));
    }
    replace(&metrics->end, strcmp(kind, "end") == 0 ? event : NULL);
}

static void add_event(void *metrics, const cJSON *event)
{
    metrics_add(metrics, event);
}

static bool step_0_counts(const char *folder)
{
    AUTO_FREE char *path = path_join(folder, RUN_CONFIG);
    AUTO_JSON cJSON *config = json_read_file(path, &(Error){0});
    const cJSON *train = json_member(config, "train");
    const char *init = json_text(train, "init");
    return (init && init[0]) || json_number(train, "steps") == 0;
}

bool metrics_read(Metrics *metrics, const char *folder, Error *error)
{
    *metrics = (Metrics){.step_0_counts = step_0_counts(folder)};
    AUTO_FREE char *path = path_join(folder, RUN_METRICS);
    if (event_file_scan(path, add_event, metrics, error))
        return true;
    metrics_destroy(metrics);
    return false;
}

void metrics_destroy(Metrics *metrics)
{
    free(metrics->evals);
    cJSON_Delete(metrics->start);
    cJSON_Delete(metrics->end);
    cJSON_Delete(metrics->warnings);
    *metrics = (Metrics){0};
}

const char *metrics_status(const Metrics *metrics)
{
    const char *status = json_text(metrics->end, "status");
    return status ? status : "unfinished";
}

const EvalEvent *metrics_up_to(const Metrics *metrics, int64_t step)
{
    for (size_t i = metrics->eval_count; i > 0; i--)
        if (metrics->evals[i - 1].step <= step)
            return &metrics->evals[i - 1];
    return NULL;
}

const EvalEvent *metrics_at(const Metrics *metrics, int64_t step)
{
    const EvalEvent *eval = metrics_up_to(metrics, step);
    return eval && eval->step == step ? eval : NULL;
}

const EvalEvent *metrics_last(const Metrics *metrics)
{
    return metrics->eval_count ? &metrics->evals[metrics->eval_count - 1] : NULL;
}

bool metrics_may_be_best(const Metrics *metrics, int64_t step)
{
    return step > 0 || metrics->step_0_counts;
}

const EvalEvent *metrics_best(const Metrics *metrics)
{
    const EvalEvent *best = NULL;
    for (size_t i = 0; i < metrics->eval_count; i++)
        if (metrics_may_be_best(metrics, metrics->evals[i].step) &&
            metrics->evals[i].valid_full_loss < (best ? best->valid_full_loss : INFINITY))
            best = &metrics->evals[i];
    return best;
}
