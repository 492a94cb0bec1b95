/* The input is a run's metrics.jsonl, and after a NUL its config.json. It is read as a study reads it, as `hslm
 * inspect` reads a run and a trace, and as a resume does, which must keep every evaluation. */
#include "diagnose/inspect/run_summary.h"
#include "diagnose/inspect/trace_summary.h"
#include "study/judge/run_record.h"
#include "tests/fuzz/fuzz.h"
#include "trainer/run_folder/run_files.h"
#include "trainer/run_folder/run_log.h"
#include "trainer/trace/trace_file.h"

static void check_summary(cJSON *summary, const Error *error, const char *path)
{
    if (accepted(summary, error, path))
        check_same_json(cJSON_Duplicate(summary, true), summary);
}

static void check_resume_keeps(const Metrics *metrics, const char *folder)
{
    static const char end[] = "{\"event\": \"end\", \"step\": 0}"; /* which has the curves drawn */
    RunLog log;
    Metrics again;
    Error error;
    CHECK_WORKS(run_log_open(&log, folder, "run", INT64_MAX, &error) &&
                    run_log_add(&log, json_parse(end, strlen(end), &error), &error) &&
                    metrics_read(&again, folder, &error),
                error);
    CHECK(again.end && again.eval_count == metrics->eval_count);
    for (size_t i = 0; i < again.eval_count; i++) {
        const EvalEvent *eval = &metrics->evals[i];
        CHECK(metrics_at(metrics, eval->step) == eval && (i == 0 || eval[-1].step < eval->step));
        check_same_json(eval_event_to_json(eval), eval_event_to_json(&again.evals[i]));
    }
    metrics_destroy(&again);
    run_log_close(&log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t log_size = strnlen((const char *)data, size);
    const char *folder = scratch_folder(), *path = scratch_file(RUN_METRICS, data, log_size);
    if (log_size < size)
        scratch_file(RUN_CONFIG, data + log_size + 1, size - log_size - 1);
    else
        scratch_file(RUN_CONFIG, "{}", 2);
    scratch_path(RUN_PLOT); /* so that it is removed */

    Error error = {0};
    if (begins_like_trace(path)) {
        check_summary(summarize_trace(path, &error), &error, path);
        return 0;
    }
    RunRecord record;
    if (accepted(record_read(&record, folder, &error), &error, RUN_CONFIG)) {
        check_summary(summarize_run(folder, &error), &error, RUN_CONFIG);
        if (record.metrics.eval_count)
            check_resume_keeps(&record.metrics, folder);
    }
    record_destroy(&record);
    return 0;
}
