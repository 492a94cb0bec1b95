/* `hslm study`: runs a study from its plan, and reports the verdict. */
#include "base/memory.h"
#include "base/os/threads.h"
#include "base/paths.h"
#include "cli/check.h"
#include "cli/config_flags.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "study/report/report.h"
#include "study/run/study.h"
#include "trainer/ranks/launch.h"

enum { JOBS_MAX = ARMS * SAMPLE_SIZE_MAX };

static bool read_plan(Plan *plan, const Arguments *arguments, Error *error)
{
    const char *name = flag_required(arguments, "--config", error);
    AUTO_FREE char *path = name ? config_find(name, NULL, error) : NULL;
    if (!path)
        return false;
    AUTO_FREE const char **assignments = allocate((size_t)arguments->option_count, sizeof *assignments);
    PlanChanges changes = {flag_text(arguments, "--data"), assignments};
    for (int i = 0; flag_nth(arguments, "--set", i); i++)
        assignments[changes.assignment_count++] = flag_nth(arguments, "--set", i);
    return plan_read(plan, path, &changes, error);
}

/* Saves and prints the reports, and returns the exit status. */
static int report(const Study *study, const Arguments *arguments, Error *error)
{
    AUTO(findings_destroy) Findings findings = study_findings(study);
    bool saved = reports_save(&findings, study_folder(study)->path, error);
    terminal_clear();
    if (!saved) {
        held_folder_name_in_error(study_folder(study), error);
        return error->kind;
    }
    if (flag_given(arguments, "--json")) {
        print_and_delete(arguments, report_json(&findings));
    } else {
        AUTO_FREE char *folder = held_folder_name(study_folder(study));
        AUTO_FREE char *page = path_join(folder, "report.html");
        report_write_plain(&findings, stdout);
        printf("\nReport: %s\n", page);
    }
    return checked_status(arguments, findings.verdict.outcome);
}

static int run_and_report(Study *study, const StudyRequest *request, const Arguments *arguments, Error *error)
{
    signals_catch_stop();
    StudyEnd end = study_run(study, error);
    if (end == STUDY_FINISHED)
        return report(study, arguments, error);
    if (end == STUDY_FAILED)
        return error->kind;
    AUTO_FREE char *folder = held_folder_name(study_folder(study));
    report_note(request->reporter, "Stopped. The same command with --out %s goes on.", folder);
    return EXIT_SIGNAL + request->signals->stop;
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
    AUTO(plan_destroy) Plan plan = {0};
    StudyRequest request = {
        .plan = &plan,
        .out = flag_text(arguments, "--out"),
        .jobs = (int)jobs,
        .launched_threads = flag_given(arguments, "--threads") ? threads_asked() : 0,
        .skip_timing = flag_given(arguments, "--skip-timing"),
        .reporter = terminal_reporter(arguments),
        .signals = signals_catch_save(),
    };
    if (request.out && !request.out[0])
        return exit_status(refusal(error, "--out is empty"), error);
    if (!read_plan(&plan, arguments, error))
        return error->kind;
    Study *study = study_open(&request, error);
    if (!study)
        return error->kind;
    int status = run_and_report(study, &request, arguments, error);
    study_close(study);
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
