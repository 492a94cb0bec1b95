#include "trainer/loop/events.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/os/system.h"
#include "base/os/threads.h"
#include "base/render/units.h"
#include "base/version.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/config/idle_numerics.h"
#include "trainer/run_folder/run_files.h"

static cJSON *create_event(const Run *run, const char *kind)
{
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "event", kind);
    json_add_integer(event, "step", run->state.schedule.step);
    return event;
}

static void describe_program(cJSON *event, const Run *run, const Digest *binary)
{
    char *cpu = system_cpu_model();
    cJSON_AddStringToObject(event, "version", hslm_version);
    cJSON_AddStringToObject(event, "commit", hslm_commit);
    cJSON_AddStringToObject(event, "binary_sha256", binary->hex);
    json_add_integer(event, "numerics_version", NUMERICS_VERSION);
    cJSON_AddStringToObject(event, "precision", precision_name(run->engine->precision));
    cJSON_AddStringToObject(event, "backend", backend_name(run->state.config.backend));
    cJSON_AddStringToObject(event, "isa", run->engine->isa);
    cJSON_AddStringToObject(event, "cpu", cpu);
    json_add_integer(event, "threads", threads_asked());
    json_add_integer(event, "working_threads", omp_get_max_threads());
    json_add_integer(event, "ranks", ranks_count(run->ranks));
    free(cpu);
}

static void describe_work(cJSON *event, const Run *run)
{
    json_add_integer(event, "parameters", (int64_t)run->engine->layout.parameters);
    cJSON_AddStringToObject(event, "data", run->data.description);
    json_add_integer(event, "train_tokens", (int64_t)run->data.train.count);
    json_add_integer(event, "valid_tokens", (int64_t)run->data.valid.count);
    cJSON_AddStringToObject(event, "train_sha256", run->data.train.digest.hex);
    cJSON_AddStringToObject(event, "valid_sha256", run->data.valid.digest.hex);
    if (run->state.parent[0]) {
        cJSON_AddStringToObject(event, "parent", run->state.parent);
        cJSON_AddStringToObject(event, "parent_checksum", run->state.parent_checksum.hex);
    }
    if (run->changes && run->changes->child)
        cJSON_AddItemToObject(event, "changed", cJSON_Duplicate(run->changes, true));
}

static void note_start(const Run *run)
{
    const Config *config = &run->state.config;
    int threads = omp_get_max_threads();
    char ranks[32] = "";
    if (run->ranks)
        snprintf(ranks, sizeof ranks, "%d ranks of ", run->ranks->count);
    report_note(run->reporter, "%s: steps %" PRId64 " to %" PRId64 ", %s parameters in %s, %s (%s), %s%d thread%s",
                run->folder, run->state.schedule.step, config->train.steps,
                count_text((int64_t)run->engine->layout.parameters).text, precision_name(run->engine->precision),
                backend_name(config->backend), run->engine->isa, ranks, threads, threads == 1 ? "" : "s");
    if (threads < threads_asked())
        report_note(run->reporter,
                    "%d threads would only slow each other on %d CPU%s%s; HSLM_OVERSUBSCRIBE=1 starts them all",
                    threads_asked(), threads, threads == 1 ? "" : "s", run->ranks ? " a rank" : "");
    report_note(run->reporter, "%s: %s training and %s held-out tokens", run->data.description,
                count_text((int64_t)run->data.train.count).text, count_text((int64_t)run->data.valid.count).text);
    for (const cJSON *change = run->changes ? run->changes->child : NULL; change; change = change->next) {
        char *before = json_print(change->child, JSON_ONE_LINE), *now = json_print(change->child->next, JSON_ONE_LINE);
        report_note(run->reporter, "%s changes from %s to %s", change->string, before, now);
        free(before);
        free(now);
    }
    if (config->train.steps > 0 && config->train.steps < config->optimizer.warmup)
        report_note(run->reporter,
                    "warning: train.steps (%" PRId64 ") ends inside optimizer.warmup (%" PRId64
                    "), so the rate never reaches optimizer.lr; give a shorter warm-up with --set or --config",
                    config->train.steps, config->optimizer.warmup);
    if (config->train.steps > config->optimizer.total)
        report_note(run->reporter,
                    "warning: train.steps (%" PRId64 ") goes past optimizer.total (%" PRId64
                    "), where the rate has fallen to optimizer.lr_floor",
                    config->train.steps, config->optimizer.total);
}

bool run_announce_start(Run *run, Error *error)
{
    Digest binary;
    if (!system_executable_digest(&binary, error))
        return false;
    cJSON *event = create_event(run, "start");
    describe_program(event, run, &binary);
    describe_work(event, run);
    note_start(run);
    report_idle_numerics(&run->state.config.numerics, &run->state.config, MODEL_WITH_OPTIMIZER, run->reporter, event);
    return run_log_add(&run->log, event, error);
}

static void note_eval(const Run *run, const EvalEvent *eval)
{
    char training[32] = "", speed[48] = "";
    if (!isnan(eval->train_loss))
        snprintf(training, sizeof training, "train %.4f", eval->train_loss);
    if (eval->tok_per_s > 0 && eval->tok_per_s < 1e18)
        snprintf(speed, sizeof speed, "%s tok/s", count_text(llround(eval->tok_per_s)).text);
    int width = snprintf(NULL, 0, "%" PRId64, run->state.config.train.steps);
    report_note(run->reporter, "step %*" PRId64 "  held-out %.4f  %-12s  %15s  peak RSS %.0f MB", width, eval->step,
                eval->valid_full_loss, training, speed, eval->peak_rss_kb * 1024 / 1e6);
}

static void note_overfitting(Run *run)
{
    if (run->overfitting_noted || !metrics_show_overfitting(&run->log.metrics))
        return;
    const EvalEvent *best = metrics_best(&run->log.metrics);
    report_note(run->reporter,
                "the run has begun to overfit: the held-out loss has risen since step %" PRId64
                " (%.4f) while the training loss falls; %smore text or a smaller model would help",
                best->step, best->valid_full_loss,
                run->state.config.checkpoint.best ? RUN_BEST_STATE " holds that step, and " : "");
    run->overfitting_noted = true;
}

bool run_announce_eval(Run *run, Error *error)
{
    const State *state = &run->state;
    EvalEvent eval = {
        .step = state->schedule.step,
        .valid_last_loss = run->evaluation.last_loss,
        .valid_full_loss = run->evaluation.full_loss,
        .perplexity = run->evaluation.perplexity,
        .bits_per_byte = run->evaluation.bits_per_byte,
        .train_loss = state->train_loss,
        .lr = state->lr,
        .grad_norm = state->grad_norm,
        .zero_share = run->engine->zero_share(run->engine),
        .flipped_share = state->flipped_share,
        .tok_per_s = state->tok_per_s,
        .train_seconds = state->train_seconds,
        .peak_rss_kb = (double)system_peak_rss_kb(),
        .digest = tensors_digest(run->engine),
    };
    if (!run->engine->check(run->engine, error) || !run_log_add(&run->log, eval_event_to_json(&eval), error))
        return false;
    note_eval(run, &eval);
    note_overfitting(run);
    return true;
}

bool run_announce_end(Run *run, RunOutcome outcome, Error *error)
{
    static const char *const statuses[] = {
        [RUN_DONE] = "done", [RUN_INTERRUPTED] = "interrupted", [RUN_DIVERGED] = "diverged"};
    Digest digest = tensors_digest(run->engine);
    if (!run->engine->check(run->engine, error))
        return false;
    cJSON *event = create_event(run, "end");
    cJSON_AddStringToObject(event, "status", statuses[outcome]);
    cJSON_AddStringToObject(event, "digest", digest.hex);
    cJSON_AddNumberToObject(event, "tok_per_s", run_tok_per_s(run, run->since_start));
    cJSON_AddNumberToObject(event, "train_seconds", run->state.train_seconds);
    json_add_integer(event, "peak_rss_kb", system_peak_rss_kb());
    if (outcome == RUN_INTERRUPTED)
        report_note(run->reporter, "stopped and saved at step %" PRId64 "; go on%s with: hslm train --resume %s",
                    run->saved_step, run->ranks ? ", under your launcher," : "", run->folder);
    return run_log_add(&run->log, event, error);
}
