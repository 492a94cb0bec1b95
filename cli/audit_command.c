/* `hslm audit`: checks each op of a back end against its formula, in both precisions. */
#include "base/os/threads.h"
#include "cli/command.h"
#include "cli/config_flags.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "kernels/audit/audit.h"
#include "trainer/config/config_keys.h"

enum { PRECISIONS = 2, NAMED_FAILURES_MAX = 8 };

static const char *const verdict_names[] = {"ok", "stray_write", "too_narrow", "differs"};
static const char *const verdict_meanings[] = {"", "writes outside its outputs", "is too narrow, or wrong",
                                               "differs from the plain op"};

static bool parse_backend(const Arguments *arguments, BackendKind *backend, Error *error)
{
    const char *name = flag_text(arguments, "--backend");
    const ConfigKey *key = config_key_named("backend");
    for (int i = 0; key->choices[i]; i++) {
        *backend = (BackendKind)i;
        if (!name || strcmp(name, key->choices[i]) == 0)
            return true;
    }
    AUTO_FREE char *range = key_range_text(key);
    return refusal(error, "--backend must be %s, not \"%s\"", range, name);
}

static bool add_width(AuditRequest *request, int width, Error *error)
{
    for (int i = 0; i < request->width_count; i++)
        if (request->widths[i] == width)
            return true;
    if (request->width_count == AUDIT_WIDTHS_MAX)
        return refusal(error, "--width: one audit takes at most %d; run another for the rest", AUDIT_WIDTHS_MAX);
    request->widths[request->width_count++] = width;
    return true;
}

static bool parse_request(const Arguments *arguments, AuditRequest *request, Error *error)
{
    *request = flag_given(arguments, "--width") ? (AuditRequest){0} : (AuditRequest){.widths = {6, 243, 729, 3840}, 4};
    request->reporter = terminal_reporter(arguments);
    for (int i = 0; i < arguments->option_count; i++) {
        /* flag_integer reads only the first --width, so it is given one option at a time. */
        Arguments one = {.options = &arguments->options[i], .option_count = 1};
        int64_t width = 0;
        if (!flag_integer(&one, "--width", 1, AUDIT_WIDTH_MAX, &width, error))
            return false;
        if (width && !add_width(request, (int)width, error))
            return false;
    }
    return parse_backend(arguments, &request->backend, error);
}

static OpVerdict verdict_at(const AuditRequest *request, const AuditedOp *op, int width_index)
{
    return finding_verdict(&op->findings[width_index], request->backend == BACKEND_CPU);
}

/* Returns the index of the first width at which the op fails, or else of the last width. */
static int deciding_width(const AuditRequest *request, const AuditedOp *op)
{
    int i = 0;
    while (i < request->width_count - 1 && verdict_at(request, op, i) == VERDICT_OK)
        i++;
    return i;
}

/* Adds an op to the --json result, as one object for each width. */
static void add_findings(cJSON *list, const AuditRequest *request, const AuditedOp *op)
{
    for (int i = 0; i < request->width_count; i++) {
        const Finding *finding = &op->findings[i];
        cJSON *row = cJSON_CreateObject();
        cJSON_AddStringToObject(row, "op", op->name);
        json_add_integer(row, "width", request->widths[i]);
        cJSON_AddNumberToObject(row, "error_ulps", finding->error);
        cJSON_AddNumberToObject(row, "plain_error_ulps", finding->plain_error);
        cJSON_AddNumberToObject(row, "limit_ulps", finding->limit);
        json_add_integer(row, "values", (int64_t)finding->values);
        json_add_integer(row, "differing", (int64_t)finding->differing);
        cJSON_AddStringToObject(row, "verdict", verdict_names[verdict_at(request, op, i)]);
        cJSON_AddItemToArray(list, row);
    }
}

/* Adds an op to the plain result, as one line with a column for each width. */
static void add_line(cJSON *list, const AuditRequest *request, const AuditedOp *op)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "op", op->name);
    for (int i = 0; i < request->width_count; i++) {
        char heading[32], cell[64];
        snprintf(heading, sizeof heading, "width %d", request->widths[i]);
        snprintf(cell, sizeof cell, op->findings[i].error < 1e4 ? "%.2f (%zu)" : "%.1e (%zu)", op->findings[i].error,
                 op->findings[i].differing);
        cJSON_AddStringToObject(row, heading, cell);
    }
    cJSON_AddStringToObject(row, "verdict", verdict_names[verdict_at(request, op, deciding_width(request, op))]);
    cJSON_AddItemToArray(list, row);
}

static void print_audits(const Arguments *arguments, const AuditRequest *request, const Audit *audits, bool passed)
{
    bool json = flag_given(arguments, "--json");
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "backend", backend_name(request->backend));
    cJSON_AddStringToObject(result, "isa", audits[0].isa);
    if (!json)
        cJSON_AddStringToObject(result, "cells", "the largest error in ULPs (values that differ from the plain op's)");
    for (int precision = 0; precision < PRECISIONS; precision++) {
        cJSON *list = cJSON_AddArrayToObject(result, precision_name((Precision)precision));
        for (size_t i = 0; i < audits[precision].op_count; i++)
            (json ? add_findings : add_line)(list, request, &audits[precision].ops[i]);
    }
    cJSON_AddBoolToObject(result, "passed", passed);
    print_and_delete(arguments, result);
}

/* If any op fails, the error names the first few. */
static bool all_passed(const AuditRequest *request, const Audit *audits, Error *error)
{
    int failed = 0;
    for (int precision = 0; precision < PRECISIONS; precision++) {
        for (const AuditedOp *op = audits[precision].ops; op < audits[precision].ops + audits->op_count; op++) {
            int at = deciding_width(request, op);
            OpVerdict verdict = verdict_at(request, op, at);
            if (verdict == VERDICT_OK || ++failed > NAMED_FAILURES_MAX)
                continue;
            if (failed == 1)
                error_set(error, ERROR_FAILED, "the %s back end fails the audit", backend_name(request->backend));
            error_append(error, "%s %s in %s at width %d %s", failed == 1 ? ":" : ";", op->name,
                         precision_name((Precision)precision), request->widths[at], verdict_meanings[verdict]);
        }
    }
    if (failed > NAMED_FAILURES_MAX)
        error_append(error, "; and %d more", failed - NAMED_FAILURES_MAX);
    return failed == 0;
}

static bool audit_and_print(Audit *audits, const Arguments *arguments, Error *error)
{
    AuditRequest request;
    if (!parse_request(arguments, &request, error) || !audit_backend_f32(&request, &audits[PRECISION_F32], error) ||
        !audit_backend_f64(&request, &audits[PRECISION_F64], error))
        return false;
    bool passed = all_passed(&request, audits, error);
    print_audits(arguments, &request, audits, passed);
    return passed;
}

static int run(const Arguments *arguments, Error *error)
{
    Audit audits[PRECISIONS] = {0};
    threads_use(threads_asked(), THREADS_MAX); /* not capped at the CPUs: a fault may show only with many threads */
    bool ok = audit_and_print(audits, arguments, error);
    free(audits[PRECISION_F32].ops);
    free(audits[PRECISION_F64].ops);
    return exit_status(ok, error);
}

static const Flag flags[] = {
    BACKEND_FLAG, {"--width", "N", "the length of each op's sums (default: 6, 243, 729 and 3840)", .repeats = true},
    THREADS_FLAG, JSON_FLAG,
    QUIET_FLAG,   {0},
};

const Command audit_command = {
    .name = "audit",
    .summary = "measure every op's error in ULPs, and fail those that compute in the wrong type",
    .details =
        "Each op runs in f32 and f64 on seeded inputs, and is compared with its formula in long double and with the\n"
        "plain op. It fails if its error is past what rounding explains, and on cpu if any bit differs.",
    .example = "hslm audit\nhslm audit --backend openblas --width 4096 --json",
    .flags = flags,
    .run = run,
};
