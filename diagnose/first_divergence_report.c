/* Writes a first divergence as text and as JSON. */
#include <inttypes.h>
#include <math.h>

#include "base/render/text_table.h"
#include "base/render/units.h"
#include "diagnose/first_divergence.h"

static void write_gap(const ValueGap *gap, FILE *out)
{
    fprintf(out, "In its output %s, %s of %s values differ", gap->output, count_text((int64_t)gap->differing).text,
            count_text((int64_t)gap->count).text);
    if (isinf(gap->ulps))
        fputs(", and some are NaN in one run only", out);
    else if (!isnan(gap->ulps))
        fprintf(out, ", by at most %.15g ULP%s of %s", gap->ulps, gap->ulps == 1 ? "" : "s",
                value_type_name(gap->ulp_type));
    if (gap->types[0] != gap->types[1])
        fprintf(out, "; it is %s in the control and %s in the candidate", value_type_name(gap->types[0]),
                value_type_name(gap->types[1]));
    fputs(".\n", out);
    if (isfinite(gap->ulps))
        fprintf(out, "The largest difference is %.3g, among values of up to %.3g.\n", gap->largest_difference,
                gap->largest_value);
}

static void write_place(const char *lead, const Fingerprint *op, FILE *out)
{
    fputs(lead, out);
    plain_write_text(out, op->name);
    fprintf(out, ", in step %" PRId64, op->step);
}

void first_divergence_write_plain(const FirstDivergence *divergence, FILE *out)
{
    const OpDivergence *op = &divergence->op;
    if (op->found) {
        write_place(divergence->from_traces ? "In the steps that both traced, the first op that differs is "
                                            : "The first op that differs is ",
                    &op->first, out);
        if (op->only_in >= 0) {
            fprintf(out, "; only the %s has it.\n", arm_names[op->only_in]);
            write_place("Of those that both have, it is ", &op->shared, out);
        }
        fputs(".\n", out);
    }
    if (divergence->gap.output)
        write_gap(&divergence->gap, out);
    if (divergence->gap.other_shapes)
        fputs("Its output has another shape in each run.\n", out);
    if (divergence->remark.message[0]) {
        plain_write_text(out, divergence->remark.message);
        fputs(".\n", out);
    }
}

static void add_text_or_null(cJSON *object, const char *key, const char *text)
{
    cJSON_AddItemToObject(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static cJSON *finding_json(const FirstDivergence *divergence)
{
    const OpDivergence *op = &divergence->op;
    const ValueGap *gap = &divergence->gap;
    cJSON *object = cJSON_CreateObject();
    json_add_integer(object, "step", op->first.step);
    cJSON_AddStringToObject(object, "name", op->first.name);
    add_text_or_null(object, "only_in", op->only_in >= 0 ? arm_names[op->only_in] : NULL);
    cJSON_AddStringToObject(object, "found_by", divergence->from_traces ? "traces" : "running");
    json_add_integer(object, "shared_step", op->shared.step);
    cJSON_AddStringToObject(object, "shared_name", op->shared.name);
    add_text_or_null(object, "output", gap->output);
    cJSON_AddNumberToObject(object, "values", gap->output ? (double)gap->count : NAN);
    cJSON_AddNumberToObject(object, "differing_values", gap->output ? (double)gap->differing : NAN);
    cJSON_AddNumberToObject(object, "ulps", gap->output ? gap->ulps : NAN);
    cJSON_AddNumberToObject(object, "largest_difference", gap->output ? gap->largest_difference : NAN);
    cJSON_AddNumberToObject(object, "largest_value", gap->output ? gap->largest_value : NAN);
    add_text_or_null(object, "ulp_type", gap->output && !isnan(gap->ulps) ? value_type_name(gap->ulp_type) : NULL);
    return object;
}

void first_divergence_add_to_json(const FirstDivergence *divergence, cJSON *object)
{
    cJSON_AddItemToObject(object, "first_op", divergence->op.found ? finding_json(divergence) : cJSON_CreateNull());
    add_text_or_null(object, "first_op_remark", divergence->remark.message[0] ? divergence->remark.message : NULL);
}
