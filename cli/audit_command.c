/* `hslm audit`: checks each op of a back end against its formula, in each precision. */
#include "base/os/threads.h"
#include "cli/command.h"
#include "cli/config_flags.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "diagnose/audit_report.h"
#include "trainer/config/config_keys.h"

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

static int run(const Arguments *arguments, Error *error)
{
    threads_use(threads_asked(), THREADS_MAX); /* not capped at the CPUs: a fault may show only with many threads */
    AUTO(audit_report_destroy) AuditReport report = {0};
    if (!parse_request(arguments, &report.request, error))
        return error->kind;
    for (Precision precision = 0; precision < PRECISIONS; precision++) {
        bool wide = precision == PRECISION_F64;
        if (!(wide ? audit_backend_f64 : audit_backend_f32)(&report.request, precision, &report.audits[precision],
                                                            error))
            return error->kind;
    }
    print_and_delete(arguments,
                     flag_given(arguments, "--json") ? audit_report_json(&report) : audit_report_table(&report));
    return exit_status(audit_report_passes(&report, error), error);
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
        "Each op of f32, f64 and int8 runs on seeded inputs, and is compared with its formula in long double and with\n"
        "the plain op. It fails if its error is past what rounding explains, and on cpu if any bit differs.",
    .example = "hslm audit\nhslm audit --backend openblas --width 4096 --json",
    .flags = flags,
    .run = run,
};
