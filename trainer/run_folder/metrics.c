#include "trainer/run_folder/metrics.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "trainer/run_folder/run_files.h"

enum { LINE_LIMIT = 1 << 17, OVERFIT_EVALS = 3 };
static const double OVERFIT_MARGIN = 1.01;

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
    if (strcmp(kind, "start") == 0)
        replace(&metrics->start, event);
    replace(&metrics->end, strcmp(kind, "end") == 0 ? event : NULL);
}

int64_t event_step(const cJSON *event)
{
    int64_t step;
    return json_to_int64(json_member(event, "step"), &step) ? step : -1;
}

/* The size of the next line, or EOF. A line that is too long or has no newline counts as empty. */
static int read_line(FILE *file, char line[LINE_LIMIT])
{
    int size = 0;
    for (int byte; (byte = getc(file)) != '\n'; size += size < LINE_LIMIT) {
        if (byte == EOF)
            return EOF;
        line[size % LINE_LIMIT] = (char)byte;
    }
    return size % LINE_LIMIT;
}

bool metrics_scan(const char *path, void (*visit)(void *context, const cJSON *event), void *context, Error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return refusal(error, "%s: %s", path, strerror(errno));
    char *line = allocate(LINE_LIMIT, 1);
    for (int size; (size = read_line(file, line)) != EOF;) {
        Error torn;
        cJSON *event = json_parse(line, (size_t)size, &torn);
        if (json_text(event, "event") && event_step(event) >= 0)
            visit(context, event);
        cJSON_Delete(event);
    }
    bool ok = !ferror(file) || refusal(error, "%s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return ok;
}

static void take_in(void *metrics, const cJSON *event)
{
    metrics_add(metrics, event);
}

bool metrics_read(Metrics *metrics, const char *folder, Error *error)
{
    *metrics = (Metrics){0};
    char *path = path_join(folder, RUN_METRICS);
    bool ok = metrics_scan(path, take_in, metrics, error);
    free(path);
    if (!ok)
        metrics_destroy(metrics);
    return ok;
}

void metrics_destroy(Metrics *metrics)
{
    free(metrics->evals);
    cJSON_Delete(metrics->start);
    cJSON_Delete(metrics->end);
    *metrics = (Metrics){0};
}

const char *metrics_status(const Metrics *metrics)
{
    const char *status = json_text(metrics->end, "status");
    return status ? status : "unfinished";
}

const EvalEvent *metrics_at(const Metrics *metrics, int64_t step)
{
    for (size_t i = metrics->eval_count; i > 0 && metrics->evals[i - 1].step >= step; i--)
        if (metrics->evals[i - 1].step == step)
            return &metrics->evals[i - 1];
    return NULL;
}

const EvalEvent *metrics_last(const Metrics *metrics)
{
    return metrics->eval_count ? &metrics->evals[metrics->eval_count - 1] : NULL;
}

const EvalEvent *metrics_best(const Metrics *metrics)
{
    const EvalEvent *best = NULL;
    for (size_t i = 0; i < metrics->eval_count; i++)
        if (metrics->evals[i].valid_full_loss < (best ? best->valid_full_loss : INFINITY))
            best = &metrics->evals[i];
    return best;
}

bool metrics_show_overfitting(const Metrics *metrics)
{
    const EvalEvent *best = metrics_best(metrics), *last = metrics_last(metrics);
    if (!best || last - best < OVERFIT_EVALS)
        return false;
    double train_loss = 0;
    for (const EvalEvent *eval = last; eval > last - OVERFIT_EVALS; eval--) {
        if (eval->valid_full_loss <= OVERFIT_MARGIN * best->valid_full_loss)
            return false;
        train_loss += eval->train_loss / OVERFIT_EVALS;
    }
    return train_loss < fmin(best->train_loss, best->valid_full_loss);
}
