#include "diagnose/lineup.h"

#include <math.h>

#include "base/paths.h"
#include "base/render/units.h"
#include "diagnose/compare.h"
#include "study/plan/differences.h"
#include "study/plan/labels.h"
#include "study/report/loss_chart.h"
#include "study/report/page.h"
#include "study/report/tables.h"
#include "trainer/config/config_keys.h"

static void name_runs(Lineup *lineup)
{
    for (size_t i = 0; i < lineup->count; i++) {
        AUTO_FREE char *path = path_absolute(NULL, lineup->paths[i]);
        lineup->runs[i].run = &lineup->records[i];
        snprintf(lineup->runs[i].name, sizeof lineup->runs[i].name, "%zu: %s", i + 1, path_name(path));
    }
}

static cJSON *differences_of(const Lineup *lineup)
{
    cJSON *differences = cJSON_CreateObject();
    for (const ConfigKey *key = config_keys; key->name; key++) {
        size_t alike = 1;
        while (alike < lineup->count && !key_differs(key, &lineup->records[alike].config, &lineup->records->config))
            alike++;
        cJSON *values = alike < lineup->count ? cJSON_AddArrayToObject(differences, key->name) : NULL;
        for (size_t i = 0; values && i < lineup->count; i++)
            cJSON_AddItemToArray(values, key_value(key, &lineup->records[i].config));
    }
    return differences;
}

bool lineup_read(Lineup *lineup, const char *const *paths, size_t count, Error *error)
{
    *lineup = (Lineup){paths, allocate(count, sizeof(RunRecord)), allocate(count, sizeof(NamedRun)), count};
    for (size_t i = 0; i < count; i++)
        if (!read_compared_run(&lineup->records[i], paths[i], error))
            return false;
    name_runs(lineup);
    lineup->differences = differences_of(lineup);
    Reporter gathered = {0};
    for (size_t i = 1; i < count; i++)
        warn_of_unlike_runs(lineup->records, &lineup->records[i], &gathered);
    warn_of_named_runs(lineup->runs, count, &gathered);
    lineup->warnings = gathered.warnings;
    return true;
}

void lineup_destroy(Lineup *lineup)
{
    for (size_t i = 0; i < lineup->count; i++)
        record_destroy(&lineup->records[i]);
    free(lineup->records);
    free(lineup->runs);
    cJSON_Delete(lineup->differences);
    cJSON_Delete(lineup->warnings);
}

static TextTable table_of_results(const Lineup *lineup)
{
    TextTable table = text_table_start(
        7, (const char *[]){"Run", "Step", "Loss, nats", "Best loss", "Bits per byte", "tok/s", "Peak memory"});
    for (size_t i = 0; i < lineup->count; i++) {
        const RunRecord *run = &lineup->records[i];
        EvalEvent last = final_eval(run), best = eval_or_missing(metrics_best(&run->metrics));
        ADD_CELLS(&table, lineup->runs[i].name, count_text(run->step).text,
                  run->status == RECORD_DIVERGED ? "diverged" : loss_text(last.valid_full_loss).text,
                  loss_text(best.valid_full_loss).text, loss_text(last.bits_per_byte).text,
                  speed_text(run->tok_per_s).text, memory_text(run->peak_rss_kb).text);
    }
    return table;
}

static TextTable table_of_settings(const Lineup *lineup)
{
    AUTO_FREE const char **headings = allocate(lineup->count + 1, sizeof *headings);
    headings[0] = "Setting";
    for (size_t i = 0; i < lineup->count; i++)
        headings[i + 1] = lineup->runs[i].name;
    TextTable table = text_table_start(lineup->count + 1, headings);
    for (const cJSON *key = lineup->differences->child; key; key = key->next) {
        ADD_CELLS(&table, key->string);
        for (const cJSON *value = key->child; value; value = value->next) {
            AUTO_JSON cJSON *shown = public_value(value);
            AUTO_FREE char *text = setting_text(shown);
            ADD_CELLS(&table, text);
        }
    }
    return table;
}

void lineup_write_plain(const Lineup *lineup, FILE *out)
{
    fprintf(out, "%zu runs%s\n", lineup->count, lineup->differences->child ? "" : ", with the same settings");
    text_write_table(&plain_style, table_of_results(lineup), out);
    if (lineup->differences->child)
        text_write_table(&plain_style, table_of_settings(lineup), out);
}

/* A legend gives the settings after the run's name, if there are few enough. */
static void write_chart(const Lineup *lineup, FILE *out)
{
    AUTO_FREE LossCurve *curves = allocate(lineup->count, sizeof *curves);
    AUTO_FREE ArmLabel *labels = allocate(lineup->count, sizeof *labels);
    bool few = cJSON_GetArraySize(lineup->differences) <= LABEL_KEYS_MAX;
    for (size_t i = 0; i < lineup->count; i++) {
        snprintf(labels[i], sizeof labels[i], "%s", lineup->runs[i].name);
        for (const cJSON *key = lineup->differences->child; few && key; key = key->next)
            label_extend(labels[i], key->string, cJSON_GetArrayItem(key, (int)i));
        curves[i] = (LossCurve){&lineup->records[i], labels[i], i};
    }
    chart_losses("Held-out loss", curves, lineup->count, NAN, out);
}

void lineup_write_html(const Lineup *lineup, FILE *out)
{
    AUTO_FREE char *title = format_text("%zu runs compared", lineup->count);
    AUTO_JSON cJSON *warnings = warning_messages(lineup->warnings);
    page_begin(title, out);
    page_write_element(out, "<header><h1>", title, "</h1>\n");
    fputs("<p class=\"soft\">Single runs cannot tell an effect from chance; a study can.</p></header>\n", out);
    page_write_warnings(warnings, out);
    fputs("<div class=\"charts\">\n", out);
    write_chart(lineup, out);
    fputs("</div>\n", out);
    page_write_table("What they reached", table_of_results(lineup), out);
    if (lineup->differences->child)
        page_write_table("What differs", table_of_settings(lineup), out);
    page_end(out);
}

cJSON *lineup_runs_json(const Lineup *lineup)
{
    cJSON *runs = cJSON_CreateArray();
    for (size_t i = 0; i < lineup->count; i++) {
        const RunRecord *run = &lineup->records[i];
        EvalEvent last = final_eval(run);
        cJSON *object = cJSON_CreateObject();
        cJSON_AddItemToArray(runs, object);
        cJSON_AddStringToObject(object, "path", lineup->paths[i]);
        json_add_integer(object, "step", run->step);
        cJSON_AddStringToObject(object, "digest", run->digest.hex);
        cJSON_AddNumberToObject(object, "valid_full_loss", last.valid_full_loss);
        cJSON_AddNumberToObject(object, "bits_per_byte", last.bits_per_byte);
        cJSON_AddNumberToObject(object, "tok_per_s", run->tok_per_s);
        cJSON_AddNumberToObject(object, "peak_rss_kb", run->peak_rss_kb);
    }
    return runs;
}
