#include "diagnose/inspect/trace_summary.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "trainer/run_folder/metrics.h"
#include "trainer/trace/trace_file.h"

enum { GROUPS_MAX = 256, SUSPECTS_MAX = 20, TEXT_SIZE = 128 };

/* Fewer values might end in zeros by chance. */
enum { TELLING_COUNT = 16 };

/* A tensor whose values use exactly these bits has been through that type. */
static const struct {
    const char *name;
    int bits;
} narrow_types[] = {{"f32", 24}, {"f16", 11}, {"bf16", 8}};

/* The lines of one kind of op with the same types. */
typedef struct {
    struct {
        char op[TEXT_SIZE], inputs[TEXT_SIZE], accumulator[TEXT_SIZE], output[TEXT_SIZE];
    } key;
    double lines, bits, min, max, non_finite;
} Group;

typedef struct {
    Group groups[GROUPS_MAX];
    size_t group_count;
    bool too_many_groups;
    int64_t lines, steps, first_step, last_step;
    bool asked_for[LENGTH(narrow_types)]; /* by a `numerics` setting, as the trace shows */
    cJSON *suspects, *first_non_finite;
} Tally;

static const char *text_or_dash(const cJSON *object, const char *key)
{
    const char *text = json_text(object, key);
    return text ? text : "-";
}

static void list_input_types(const cJSON *line, char types[TEXT_SIZE])
{
    const cJSON *inputs = json_member(line, "inputs");
    for (const cJSON *input = inputs ? inputs->child : NULL; input; input = input->next) {
        size_t used = strlen(types);
        if (cJSON_IsString(input) && !strstr(types, input->valuestring))
            snprintf(types + used, TEXT_SIZE - used, "%s%s", used ? "," : "", input->valuestring);
    }
}

/* NULL once there are too many. */
static Group *group_of(Tally *tally, const cJSON *line)
{
    Group group = {.min = NAN, .max = NAN};
    const char *format = json_text(line, "format");
    snprintf(group.key.op, TEXT_SIZE, format ? "%s %s" : "%s", text_or_dash(line, "op"), format);
    list_input_types(line, group.key.inputs);
    snprintf(group.key.accumulator, TEXT_SIZE, "%s", text_or_dash(line, "accumulator"));
    snprintf(group.key.output, TEXT_SIZE, "%s", text_or_dash(line, "type"));
    for (size_t i = 0; i < tally->group_count; i++)
        if (memcmp(&tally->groups[i].key, &group.key, sizeof group.key) == 0)
            return &tally->groups[i];
    if (tally->group_count == GROUPS_MAX)
        return NULL;
    tally->groups[tally->group_count] = group;
    return &tally->groups[tally->group_count++];
}

static cJSON *place_of(const cJSON *line, const cJSON *output)
{
    cJSON *place = cJSON_CreateObject();
    json_add_integer(place, "step", event_step(line));
    cJSON_AddStringToObject(place, "name", json_text(line, "name"));
    cJSON_AddStringToObject(place, "output", text_or_dash(output, "output"));
    return place;
}

static double value_count(const cJSON *output)
{
    const cJSON *shape = json_member(output, "shape");
    double count = 1;
    for (const cJSON *side = shape ? shape->child : NULL; side; side = side->next)
        count *= side->valuedouble;
    return count;
}

static bool is_suspect_already(const Tally *tally, const cJSON *line)
{
    for (const cJSON *suspect = tally->suspects->child; suspect; suspect = suspect->next)
        if (strcmp(json_text(suspect, "name"), json_text(line, "name")) == 0)
            return true;
    return false;
}

static void check_width(Tally *tally, const cJSON *line, const cJSON *output)
{
    const char *type = text_or_dash(output, "type");
    for (size_t i = 0; i < LENGTH(narrow_types); i++) {
        bool narrow = json_number(output, "bits") == narrow_types[i].bits && strcmp(type, narrow_types[i].name) != 0;
        if (!narrow || tally->asked_for[i] || value_count(output) < TELLING_COUNT || is_suspect_already(tally, line) ||
            cJSON_GetArraySize(tally->suspects) == SUSPECTS_MAX)
            continue;
        cJSON *suspect = place_of(line, output);
        cJSON_AddStringToObject(suspect, "type", type);
        json_add_integer(suspect, "bits", narrow_types[i].bits);
        cJSON_AddStringToObject(suspect, "fits", narrow_types[i].name);
        cJSON_AddItemToArray(tally->suspects, suspect);
    }
}

static void note_settings(void *context, const cJSON *line)
{
    Tally *tally = context;
    for (size_t i = 0; i < LENGTH(narrow_types); i++)
        tally->asked_for[i] |= strcmp(text_or_dash(line, "format"), narrow_types[i].name) == 0 ||
                               strcmp(text_or_dash(line, "accumulator"), narrow_types[i].name) == 0;
}

static void count_step(Tally *tally, int64_t step)
{
    if (tally->lines++ == 0)
        tally->first_step = step;
    if (tally->steps == 0 || step != tally->last_step)
        tally->steps++;
    tally->last_step = step;
}

static void take_line(void *context, const cJSON *line)
{
    Tally *tally = context;
    Group *group = group_of(tally, line);
    if (!group) {
        tally->too_many_groups = true;
        return;
    }
    count_step(tally, event_step(line));
    group->lines++;
    group->bits = fmax(group->bits, json_number(line, "bits"));
    group->min = fmin(group->min, json_number(line, "min"));
    group->max = fmax(group->max, json_number(line, "max"));
    for (const cJSON *output = line; output; output = trace_next_output(line, output)) {
        double non_finite = fmax(0, json_number(output, "non_finite"));
        group->non_finite += non_finite;
        if (non_finite > 0 && !tally->first_non_finite)
            tally->first_non_finite = place_of(line, output);
        check_width(tally, line, output);
    }
}

static cJSON *group_json(const Group *group)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "op", group->key.op);
    cJSON_AddStringToObject(row, "inputs", group->key.inputs);
    cJSON_AddStringToObject(row, "accumulator", group->key.accumulator);
    cJSON_AddStringToObject(row, "output", group->key.output);
    cJSON_AddNumberToObject(row, "lines", group->lines);
    cJSON_AddNumberToObject(row, "bits", group->bits);
    cJSON_AddNumberToObject(row, "min", group->min);
    cJSON_AddNumberToObject(row, "max", group->max);
    cJSON_AddNumberToObject(row, "non_finite", group->non_finite);
    return row;
}

/* Those that are not blank, torn ones too. */
static int64_t count_lines(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return 0;
    int64_t lines = 0;
    bool counted = false;
    for (int byte; (byte = getc(file)) != EOF;) {
        lines += !counted && !isspace(byte);
        counted = byte != '\n' && (counted || !isspace(byte));
    }
    fclose(file);
    return lines;
}

static cJSON *tally_json(const Tally *tally, int64_t lines_in_file)
{
    cJSON *summary = cJSON_CreateObject();
    cJSON_AddStringToObject(summary, "kind", "trace");
    json_add_integer(summary, "lines", tally->lines);
    json_add_integer(summary, "unreadable_lines", lines_in_file - tally->lines);
    json_add_integer(summary, "steps", tally->steps);
    json_add_integer(summary, "first_step", tally->first_step);
    json_add_integer(summary, "last_step", tally->last_step);
    cJSON *rows = cJSON_AddArrayToObject(summary, "ops");
    for (size_t i = 0; i < tally->group_count; i++)
        cJSON_AddItemToArray(rows, group_json(&tally->groups[i]));
    cJSON_AddItemToObject(summary, "first_non_finite",
                          tally->first_non_finite ? cJSON_Duplicate(tally->first_non_finite, true)
                                                  : cJSON_CreateNull());
    cJSON_AddItemToObject(summary, "narrower_than_type", cJSON_Duplicate(tally->suspects, true));
    return summary;
}

cJSON *summarize_trace(const char *path, Error *error)
{
    Tally *tally = allocate(1, sizeof *tally);
    tally->suspects = cJSON_CreateArray();
    bool ok = trace_file_scan(path, note_settings, tally, error) && trace_file_scan(path, take_line, tally, error);
    if (ok && tally->lines == 0)
        ok = refusal(error, "%s holds no whole line of a trace; `hslm train --trace 1` writes one", path);
    if (ok && tally->too_many_groups)
        ok = refusal(error, "%s has more than %d kinds of op, so it is no trace of hslm's", path, GROUPS_MAX);
    cJSON *summary = ok ? tally_json(tally, count_lines(path)) : NULL;
    cJSON_Delete(tally->suspects);
    cJSON_Delete(tally->first_non_finite);
    free(tally);
    return summary;
}
