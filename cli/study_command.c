#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "cli/check.h"
#include "cli/config_flags.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "study/report/report.h"
#include "study/run/study.h"
#include "trainer/ranks/launch.h"

enum { JOBS_MAX = 3 * SAMPLE_SIZE_MAX };

static bool read_plan(Plan *plan, const Arguments *arguments, Error *error)
{
    const char *name = flag_required(arguments, "--config", error);
    char *path = name ? config_find(name, NULL, error) : NULL;
    if (!path)
        return false;
    const char **assignments = allocate((size_t)arguments->option_count, sizeof *assignments);
    PlanChanges changes = {flag_text(arguments, "--data"), assignments};
    for (int i = 0; flag_nth(arguments, "--set", i); i++)
        assignments[changes.assignment_count++] = flag_nth(arguments, "--set", i);
    bool ok = plan_read(plan, path, &changes, error);
    free((void *)assignments);
    free(path);
    return ok;
}

static int report(const Study *study, const Arguments *arguments, Error *error)
{
    Findings findings = findings_of(&study->plan, &study->evidence);
    bool saved = reports_save(&findings, study->name, error);
    terminal_clear();
    if (saved && flag_given(arguments, "--json")) {
        print_and_delete(arguments, report_json(&findings));
    } else if (saved) {
        char *page = path_join(study->name, "report.html");
        report_write_plain(&findings, stdout);
        printf("\nReport: %s\n", page);
        free(page);
    }
    int status = saved ? checked_status(arguments, findings.verdict.outcome) : exit_status(saved, error);
    findings_destroy(&findings);
    return status;
}

static int carry_out(Study *study, const Arguments *arguments, Error *error)
{
    const char *out = flag_text(arguments, "--out");
    if (out && !out[0])
        return exit_status(refusal(error, "--out is empty"), error);
    if (!read_plan(&study->plan, arguments, error) || !study_open(study, out, error))
        return error->kind;
    if (flag_given(arguments, "--threads") && cJSON_GetArraySize(study->plan.launcher))
        report_note(study->reporter, "warning: --threads does not reach launched runs; give them --set threads=N");
    signals_catch_stop();
    if (study_run(study, error))
        return report(study, arguments, error);
    if (!study->control->stop)
        return error->kind;
    report_note(study->reporter, "Stopped. The same command with --out %s goes on.", study->name);
    return EXIT_SIGNAL + study->control->stop;
}

static int run(const Arguments *arguments, Error *error)
{
    int64_t jobs = 1;
    if (!flag_integer(arguments, "--jobs", 1, JOBS_MAX, &jobs, error))
        return error->kind;
    if (ranks_launched() > 1)
        return exit_status(refusal(error,
                                   "a study is one process, but %ld were launched; start it alone, and spread its runs "
                                   "with its `launcher` and --jobs",
                                   ranks_launched()),
                           error);
    Study study = {
        .jobs = (int)jobs,
        .skip_timing = flag_given(arguments, "--skip-timing"),
        .reporter = terminal_reporter(arguments),
        .control = signals_catch_save(),
    };
    int status = carry_out(&study, arguments, error);
    study_close(&study);
    return status;
}

const Command study_command = {
    .name = "study",
    .summary = "try a change against a control over paired seeds, and adopt or reject it by a rule",
    .usage = "--config STUDY [FLAG]...",
    .details =
        "A study is JSON with the keys title, base, set, control, candidate, seeds, twin, rule, timing and launcher.\n"
        "Its rule holds any of max_loss_increase, max_curve_gap, same_bits, min_speedup, max_time_to_loss_ratio\n"
        "and max_rss_ratio; timing holds rounds and seconds.\n"
        "The same command with the same --out starts the study, continues it, or writes its reports again.",
    .example = "hslm study --config studies/small.json --out runs/small",
    .flags =
        (const Flag[]){
            {"--config", "STUDY", "a JSON study, or a shipped one such as studies/small.json"},
            {"--set", "KEY=VALUE", "add to the study's `set`, or with control.KEY or candidate.KEY to one arm",
             .repeats = true},
            DATA_FLAG,
            {"--out", "DIR", "the study's folder; default: a new one under runs/"},
            {"--jobs", "N", "long runs at a time (1); local ones get separate cores and their share of the threads"},
            {"--skip-timing", NULL, "report without timing the arms; a later command without this flag times them"},
            {"--check", NULL, "exit with 3 for REJECT and 4 for INCONCLUSIVE"},
            THREADS_FLAG,
            JSON_FLAG,
            QUIET_FLAG,
            {0},
        },
    .run = run,
};
