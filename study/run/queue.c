/* The long runs. Each is trained, then evaluated by the same executable, in one of `jobs` slots. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/render/units.h"
#include "study/run/phases.h"
#include "trainer/infer/scoring.h"

static const double PROGRESS_SECONDS = 1;

typedef struct {
    SeedRuns *seed_runs; /* NULL while the slot is free */
    Arm arm;
    Child child;
    bool evaluating;
    double began_at;
} Slot;

typedef struct {
    Study *study;
    Slot *slots;
    int slot_count;
    size_t next, count; /* runs are numbered seed by seed, so that pairs are complete early */
    double began_at, began_with, reported_at;
} Queue;

static Slot run_numbered(const Queue *queue, size_t number)
{
    const Evidence *evidence = &queue->study->evidence;
    return (Slot){&evidence->trials[number / evidence->arm_count], (Arm)(number % evidence->arm_count)};
}

static RunRecord *run_of(const Slot *slot)
{
    return &slot->seed_runs->runs[slot->arm];
}

static char *folder_of(const Queue *queue, const Slot *slot)
{
    return path_join(queue->study->folder, run_name(slot->arm, slot->seed_runs->seed).text);
}

typedef struct {
    double steps, all_steps; /* a run's final evaluation counts as one */
    size_t settled;
} Progress;

static Progress progress_of(const Queue *queue)
{
    Progress progress = {0};
    for (size_t number = 0; number < queue->count; number++) {
        Slot slot = run_numbered(queue, number);
        double steps = (double)queue->study->plan.arms[planned_arm(slot.arm)].config.train.steps + 1;
        progress.all_steps += steps;
        progress.steps += run_is_settled(run_of(&slot)) ? steps : (double)run_of(&slot)->step;
        progress.settled += run_is_settled(run_of(&slot));
    }
    return progress;
}

static void show_progress(Queue *queue)
{
    if (clock_seconds() - queue->reported_at < PROGRESS_SECONDS)
        return;
    queue->reported_at = clock_seconds();
    for (Slot *slot = queue->slots; slot < queue->slots + queue->slot_count; slot++) {
        if (!slot->seed_runs)
            continue;
        char *folder = folder_of(queue, slot);
        Metrics metrics;
        Error not_yet;
        if (metrics_read(&metrics, folder, &not_yet) && metrics.eval_count)
            run_of(slot)->step = metrics_last(&metrics)->step;
        metrics_destroy(&metrics);
        free(folder);
    }
    Progress progress = progress_of(queue);
    report_progress(queue->study->reporter, "training", progress.steps, progress.all_steps);
}

static void announce_end(const Queue *queue, const Slot *slot)
{
    const RunRecord *run = run_of(slot);
    Progress progress = progress_of(queue);
    double gained = progress.steps - queue->began_with, left = progress.all_steps - progress.steps;
    char outcome[64], outlook[64] = "";
    if (run->status == RECORD_DIVERGED)
        snprintf(outcome, sizeof outcome, "diverged after step %" PRId64, run->step);
    else
        snprintf(outcome, sizeof outcome, "final loss %.4f", run->final_loss);
    if (left > 0 && gained > 0)
        snprintf(outlook, sizeof outlook, ", about %s left",
                 duration_text((clock_seconds() - queue->began_at) * left / gained).text);
    report_note(queue->study->reporter, "%s: %s (%zu of %zu runs%s)", run_name(slot->arm, slot->seed_runs->seed).text,
                outcome, progress.settled, queue->count, outlook);
}

static bool start_evaluation(Child *child, const Launch *launch, const char *folder, const Evidence *evidence,
                             BackendKind backend, Error *error)
{
    FinalWindows windows = evidence->final_windows;
    uint64_t tokens = (uint64_t)evidence->data[ARM_CONTROL].valid_tokens;
    bool whole = (uint64_t)windows.count == windows_to_cover(tokens, (int)windows.context, UINT64_MAX);
    char count[48], context[48];
    snprintf(count, sizeof count, "eval.windows=%" PRId64, windows.count);
    snprintf(context, sizeof context, "eval.context=%" PRId64, windows.context);
    const char *words[] = {"eval",      folder,
                           "--set",     count,
                           "--set",     context,
                           "--backend", backend_name(backend),
                           "--json",    whole ? "--whole" : NULL,
                           NULL};
    return child_start(child, launch, words, error);
}

/* Whatever the slot's run needs next. */
static bool start_work(Queue *queue, Slot *slot, Error *error)
{
    const Study *study = queue->study;
    char *folder = folder_of(queue, slot), *stem = study_log_stem(study, run_name(slot->arm, slot->seed_runs->seed).text);
    Launch launch = study_launch(study, slot->arm, stem);
    launch.part = (int)(slot - queue->slots);
    launch.parts = queue->slot_count;
    ArmPlan planned = plan_run(&study->plan, slot->arm, slot->seed_runs->seed);
    slot->evaluating = run_of(slot)->status == RECORD_DONE;
    slot->began_at = clock_seconds();
    bool ok = slot->evaluating
                  ? start_evaluation(&slot->child, &launch, folder, &study->evidence, planned.config.backend, error)
                  : child_start_training(&slot->child, &launch, &planned.config, folder, NULL, error);
    free(stem);
    free(folder);
    return ok;
}

static bool work_succeeded(const Queue *queue, const Slot *slot, Error *error)
{
    if (child_succeeded(&slot->child, error))
        return true;
    error_append(error, "\nThe same command with --out %s goes on from each run's last state.", queue->study->name);
    return false;
}

static bool keep_final_loss(const Queue *queue, const Slot *slot, Error *error)
{
    char *name = path_join(run_name(slot->arm, slot->seed_runs->seed).text, STUDY_FINAL);
    cJSON *result = work_succeeded(queue, slot, error) ? child_result(&slot->child, "valid_full_loss", error) : NULL;
    bool ok = result && folder_save_json(queue->study, name, result, error);
    free(name);
    return ok;
}

static bool finish_work(Queue *queue, Slot *slot, Error *error)
{
    if (!may_go_on(queue->study, error) || (slot->evaluating && !keep_final_loss(queue, slot, error)) ||
        !run_collect(queue->study, slot->seed_runs, slot->arm, error))
        return false;
    if (run_is_settled(run_of(slot))) {
        announce_end(queue, slot);
        *slot = (Slot){0};
        return true;
    }
    if (!work_succeeded(queue, slot, error))
        return false;
    if (!slot->evaluating && run_of(slot)->status == RECORD_DONE)
        return start_work(queue, slot, error);
    return failure(error, "%s: the command ended well, but left no %s", run_name(slot->arm, slot->seed_runs->seed).text,
                   slot->evaluating ? "loss of the run's last weights on the study's held-out text" : "finished run");
}

static bool tend(Queue *queue, Slot *slot, Error *error)
{
    if (slot->seed_runs && child_has_ended(&slot->child) && !finish_work(queue, slot, error))
        return false;
    while (!slot->seed_runs && queue->next < queue->count) {
        Slot run = run_numbered(queue, queue->next++);
        if (!run_is_settled(run_of(&run))) {
            *slot = run;
            return start_work(queue, slot, error);
        }
    }
    return true;
}

static bool work_through(Queue *queue, Error *error)
{
    for (;;) {
        double newest = -1;
        bool save = atomic_exchange(&queue->study->control->save, 0);
        for (Slot *slot = queue->slots; slot < queue->slots + queue->slot_count; slot++) {
            if (!may_go_on(queue->study, error) || !tend(queue, slot, error))
                return false;
            if (save)
                child_ask_to_save(&slot->child);
            if (slot->seed_runs && slot->began_at > newest)
                newest = slot->began_at;
        }
        if (newest < 0)
            return true;
        show_progress(queue);
        child_pause(clock_seconds() - newest);
    }
}

static void wind_down(Queue *queue)
{
    bool noted = false;
    for (double began = clock_seconds();; child_pause(clock_seconds() - began)) {
        int ended = 0;
        for (int i = 0; i < queue->slot_count; i++)
            ended += child_wind_down(&queue->slots[i].child);
        if (ended == queue->slot_count)
            return;
        if (clock_seconds() - began > 1 && !noted) {
            report_note(queue->study->reporter, "Waiting for the runs to save.");
            noted = true;
        }
    }
}

bool queue_run(Study *study, Error *error)
{
    Queue queue = {study, .count = study->evidence.trial_count * study->evidence.arm_count,
                   .began_at = clock_seconds()};
    Progress progress = progress_of(&queue);
    size_t waiting = queue.count - progress.settled;
    queue.began_with = progress.steps;
    queue.slot_count = waiting < (size_t)study->jobs ? (int)waiting : study->jobs;
    queue.slots = allocate((size_t)study->jobs, sizeof *queue.slots);
    bool ok = work_through(&queue, error);
    wind_down(&queue);
    report_progress(study->reporter, "training", 1, 1);
    free(queue.slots);
    if (!ok && error->message[0])
        error->kind = ERROR_FAILED; /* work has been done, whatever a child's own status */
    return ok;
}
