#include "cli/check.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "diagnose/first_divergence.h"

static int run(const Arguments *arguments, Error *error)
{
    Comparison comparison;
    bool ok = comparison_read(&comparison, arguments->operands[0], arguments->operands[1], error);
    bool searches = ok && comparison.bits == OUTCOME_FAILS && !flag_given(arguments, "--no-search");
    FirstDivergence divergence = searches ? find_first_divergence(&comparison, terminal_reporter(arguments)) : (FirstDivergence){0};
    terminal_clear();
    if (ok && flag_given(arguments, "--json")) {
        cJSON *result = comparison_json(&comparison);
        first_divergence_add_to_json(&divergence, result);
        print_and_delete(arguments, result);
    } else if (ok) {
        comparison_write_bits(&comparison, stdout);
        first_divergence_write_plain(&divergence, stdout);
        comparison_write_figures(&comparison, stdout);
    }
    int status = ok ? checked_status(arguments, comparison.bits) : exit_status(ok, error);
    comparison_destroy(&comparison);
    return status;
}

const Command compare_command = {
    .name = "compare",
    .summary = "the gaps and ratios between two runs, and where their bits part",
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
