/* `hslm compare`: compares two runs, and finds their first divergence. */
#include "cli/check.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "diagnose/first_divergence.h"

static int run(const Arguments *arguments, Error *error)
{
    AUTO(comparison_destroy) Comparison comparison = {0};
    if (!comparison_read(&comparison, arguments->operands[0], arguments->operands[1], error))
        return error->kind;
    FirstDivergence divergence = {0};
    if (comparison.bits == OUTCOME_FAILS && !flag_given(arguments, "--no-search"))
        divergence = find_first_divergence(&comparison, terminal_reporter(arguments));
    report_warnings(terminal_reporter(arguments), comparison.warnings);
    terminal_clear();
    if (flag_given(arguments, "--json")) {
        cJSON *result = comparison_json(&comparison);
        first_divergence_add_to_json(&divergence, result);
        print_and_delete(arguments, result);
    } else {
        comparison_write_bits(&comparison, stdout);
        first_divergence_write_plain(&divergence, stdout);
        comparison_write_figures(&comparison, stdout);
    }
    return checked_status(arguments, comparison.bits);
}

const Command compare_command = {
    .name = "compare",
    .summary = "the gaps and ratios between two runs, and where their bits first differ",
    .usage = "RUN RUN [FLAG]...",
    .details = "The first run is the control. One pair of runs cannot tell an effect from chance; `hslm study` can.",
    .example = "hslm compare runs/f64 runs/f32",
    .flags =
        (const Flag[]){
            {"--check", NULL, "exit with 3 if the bits differ, or 4 if they agree but the runs end at different steps"},
            {"--no-search", NULL, "do not run the configs again to find the first step and op that differ"},
            THREADS_FLAG,
            JSON_FLAG,
            QUIET_FLAG,
            {0},
        },
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
