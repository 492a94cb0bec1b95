#include "diagnose/bench.h"

#include <math.h>

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/system.h"
#include "base/os/threads.h"
#include "kernels/cpu/peak.h"
#include "trainer/config/length.h"
#include "trainer/loop/run.h"

enum { WARM_UP_STEPS = 3, PROFILED_STEPS = 5 };

/* An observer that charges each op with the time since the previous op ended. */
typedef struct {
    Observer observer;
    double last, seconds[OP_KINDS];
    int64_t calls[OP_KINDS], tasks[OP_KINDS], waits[OP_KINDS];
} Stopwatch;

static void charge(Observer *observer, const OpCall *call)
{
    Stopwatch *watch = (Stopwatch *)observer;
    char byte;
    call->download(call, &byte, call->inputs[0].data, 1); /* waits for a GPU to finish the op */
    double now = clock_seconds();
    watch->seconds[call->kind] += now - watch->last;
    watch->calls[call->kind]++;
    watch->tasks[call->kind] += call->tasks;
    watch->waits[call->kind] += call->waits;
    watch->last = now;
}

static bool step(Run *run, Error *error)
{
    StepResult result;
    if (!run_step(run, &result, error))
        return false;
    if (result.diverged)
        return failure(error, "the run diverged, so its time would mean nothing; lower optimizer.lr");
    return true;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts `values` in place. */
static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Each matrix takes one forward and two backward matmuls, and each of those a multiply and an add per weight. */
static double dense_flop_per_token(const Layout *layout)
{
    double flop = 0;
    for (int i = 0; i < layout->count; i++)
        if (layout->tensors[i].kind == PARAM_MATRIX)
            flop += 6.0 * (double)layout->tensors[i].size;
    return flop;
}

/* The FMA peak is measured after each step, because a machine's speed drifts. A GPU and plain C have none. */
static bool add_speed(cJSON *result, Run *run, int steps, Reporter *reporter, Error *error)
{
    const Config *config = &run_state(run)->config;
    Isa isa;
    if (!isa_choose(&isa, error))
        return false;
    AUTO_FREE double *seconds = allocate((size_t)steps, sizeof *seconds);
    AUTO_FREE double *peaks = allocate((size_t)steps, sizeof *peaks);
    for (int i = -WARM_UP_STEPS; i < steps; i++) {
        double began = clock_seconds();
        if (!step(run, error))
            return false;
        if (i < 0)
            continue;
        seconds[i] = clock_seconds() - began;
        peaks[i] = backend_is_device(config->backend)
                       ? 0
                       : fma_peak(run_engine(run)->team, run_engine(run)->threads, isa, config->precision);
        report_progress(reporter, "timing", i + 1, steps);
    }
    double step_seconds = median(seconds, steps), peak = median(peaks, steps);
    if (peak <= 0)
        peak = NAN;
    double tok_per_s = (double)config->train.batch * config->model.context / step_seconds;
    double roofline = peak / dense_flop_per_token(&run_engine(run)->layout);
    cJSON_AddNumberToObject(result, "fma_peak_gflop_per_s", peak / 1e9);
    cJSON_AddNumberToObject(result, "roofline_tok_per_s", roofline);
    cJSON_AddNumberToObject(result, "tok_per_s", tok_per_s);
    cJSON_AddNumberToObject(result, "roofline_share", tok_per_s / roofline);
    cJSON_AddNumberToObject(result, "ms_per_step", 1e3 * step_seconds);
    json_add_integer(result, "peak_rss_kb", system_peak_rss_kb());
    return true;
}

/* Returns the kind of op that took longest, or -1 if no calls are left. */
static int slowest_kind(const Stopwatch *watch)
{
    int slowest = -1;
    for (int kind = 0; kind < OP_KINDS; kind++)
        if (watch->calls[kind] && (slowest < 0 || watch->seconds[kind] > watch->seconds[slowest]))
            slowest = kind;
    return slowest;
}

/* Adds a row for each kind of op, slowest first. It takes extra steps, since observing would slow the timed ones. */
static bool add_profile(cJSON *result, Run *run, Error *error)
{
    Engine *engine = run_engine(run);
    double began = clock_seconds();
    Stopwatch watch = {{charge}, began};
    engine->observe(engine, &watch.observer);
    int done = 0;
    while (done < PROFILED_STEPS && step(run, error))
        done++;
    engine->observe(engine, NULL);

    cJSON *ops = cJSON_AddArrayToObject(result, "ops");
    for (int kind; (kind = slowest_kind(&watch)) >= 0; watch.calls[kind] = 0) {
        cJSON *row = cJSON_CreateObject();
        cJSON_AddStringToObject(row, "op", op_kind_name((OpKind)kind));
        json_add_integer(row, "calls_per_step", watch.calls[kind] / PROFILED_STEPS);
        json_add_integer(row, "tasks_per_step", watch.tasks[kind] / PROFILED_STEPS);
        json_add_integer(row, "waits_per_step", watch.waits[kind] / PROFILED_STEPS);
        cJSON_AddNumberToObject(row, "ms_per_step", round(1e6 * watch.seconds[kind] / PROFILED_STEPS) / 1e3);
        cJSON_AddNumberToObject(row, "percent", round(1e3 * watch.seconds[kind] / (watch.last - began)) / 10);
        cJSON_AddItemToArray(ops, row);
    }
    return done == PROFILED_STEPS;
}

static cJSON *measure(Run *run, int steps, Reporter *reporter, Error *error)
{
    const Engine *engine = run_engine(run);
    AUTO_JSON cJSON *result = cJSON_CreateObject();
    AUTO_FREE char *cpu = system_cpu_model();
    cJSON_AddStringToObject(result, "cpu", cpu);
    cJSON_AddStringToObject(result, "precision", precision_name(engine->precision));
    cJSON_AddStringToObject(result, "backend", backend_name(run_state(run)->config.backend));
    cJSON_AddStringToObject(result, "isa", engine->isa);
    json_add_integer(result, "threads", threads_asked());
    json_add_integer(result, "working_threads", run_engine(run)->threads);
    json_add_integer(result, "parameters", (int64_t)engine->layout.parameters);
    if (!add_speed(result, run, steps, reporter, error) || !add_profile(result, run, error))
        return NULL;
    return TAKE(result);
}

typedef struct {
    Run *run;
    int steps;
    Reporter *reporter;
    Error *error;
    cJSON *result;
} Bench;

static void lead_bench(void *argument)
{
    Bench *bench = argument;
    bench->result = measure(bench->run, bench->steps, bench->reporter, bench->error);
}

cJSON *bench_run(const Config *config, int steps, Reporter *reporter, Error *error)
{
    /* The run starts from random weights and is never evaluated, so it needs no parent and hardly any held-out text. */
    Config timed = *config;
    timed.train.init[0] = '\0';
    config_set_length(&timed, timed.train.steps);
    timed.eval.windows = timed.eval.context = 1;
    Run *run = run_open_in_memory(&(RunRequest){&timed, .reporter = reporter}, error);
    if (!run)
        return NULL;
    Bench bench = {run, steps, reporter, error};
    team_run(run_engine(run)->team, (Work){lead_bench, &bench});
    run_close(run);
    return bench.result;
}
