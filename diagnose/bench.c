#include "diagnose/bench.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/system.h"
#include "base/os/threads.h"
#include "kernels/cpu/peak.h"
#include "trainer/checkpoint/saved_model.h"
#include "trainer/loop/batch.h"

enum { WARM_UP_STEPS = 3, PROFILED_STEPS = 5 };

typedef struct {
    const Config *config;
    Engine *engine;
    Dataset data;
    Token *windows;
    uint64_t stream;
    Schedule schedule;
} Bench;

/* Charges each op with the time since the one before it. */
typedef struct {
    Observer observer;
    double last, seconds[OP_KINDS];
    int64_t calls[OP_KINDS];
} Stopwatch;

static void charge(Observer *observer, const OpCall *call)
{
    Stopwatch *watch = (Stopwatch *)observer;
    char byte;
    call->download(call, &byte, call->inputs[0].data, 1); /* a GPU's op may not have run until something waits */
    double now = clock_seconds();
    watch->seconds[call->kind] += now - watch->last;
    watch->calls[call->kind]++;
    watch->last = now;
}

static bool step(Bench *bench, Error *error)
{
    StepResult result;
    if (!draw_windows(bench->config, &bench->data.train, &bench->stream, bench->windows, error) ||
        !bench->engine->step(bench->engine, bench->windows, bench->schedule, &result, error))
        return false;
    bench->schedule = schedule_next(&bench->config->optimizer, bench->schedule);
    return !result.diverged || failure(error, "the run diverged, so its time would mean nothing; lower optimizer.lr");
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* A forward and two backward products for each matrix, each a multiply and an add per weight. */
static double dense_flop_per_token(const Layout *layout)
{
    double flop = 0;
    for (int i = 0; i < layout->count; i++)
        flop += layout->tensors[i].kind == PARAM_MATRIX ? 6.0 * (double)layout->tensors[i].size : 0;
    return flop;
}

/* Steps and probes of the peak take turns, since a machine's speed drifts. */
static bool add_speed(cJSON *result, Bench *bench, int steps, Reporter *reporter, Error *error)
{
    const Config *config = bench->config;
    Isa isa;
    bool ok = isa_choose(&isa, error);
    double *seconds = allocate((size_t)steps, sizeof *seconds), *peaks = allocate((size_t)steps, sizeof *peaks);
    for (int i = -WARM_UP_STEPS; ok && i < steps; i++) {
        double began = clock_seconds();
        ok = step(bench, error);
        if (i >= 0) {
            seconds[i] = clock_seconds() - began;
            peaks[i] = backend_is_device(config->backend) ? 0 : fma_peak(isa, config->precision);
            report_progress(reporter, "timing", i + 1, steps);
        }
    }
    double step_seconds = median(seconds, steps), peak = median(peaks, steps);
    double tok_per_s = (double)config->train.batch * config->model.context / step_seconds;
    double roofline = peak > 0 ? peak / dense_flop_per_token(&bench->engine->layout) : (double)NAN;
    cJSON_AddNumberToObject(result, "fma_peak_gflop_per_s", peak > 0 ? peak / 1e9 : (double)NAN);
    cJSON_AddNumberToObject(result, "roofline_tok_per_s", roofline);
    cJSON_AddNumberToObject(result, "tok_per_s", tok_per_s);
    cJSON_AddNumberToObject(result, "roofline_share", tok_per_s / roofline);
    cJSON_AddNumberToObject(result, "ms_per_step", 1e3 * step_seconds);
    json_add_integer(result, "peak_rss_kb", system_peak_rss_kb());
    free(seconds);
    free(peaks);
    return ok;
}

static void add_slowest_op(cJSON *ops, Stopwatch *watch, double total)
{
    int slowest = -1;
    for (int kind = 0; kind < OP_KINDS; kind++)
        if (watch->calls[kind] && (slowest < 0 || watch->seconds[kind] > watch->seconds[slowest]))
            slowest = kind;
    if (slowest < 0)
        return;
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "op", op_kind_name((OpKind)slowest));
    json_add_integer(row, "calls_per_step", watch->calls[slowest] / PROFILED_STEPS);
    cJSON_AddNumberToObject(row, "ms_per_step", round(1e6 * watch->seconds[slowest] / PROFILED_STEPS) / 1e3);
    cJSON_AddNumberToObject(row, "percent", round(1e3 * watch->seconds[slowest] / total) / 10);
    cJSON_AddItemToArray(ops, row);
    watch->calls[slowest] = 0;
}

/* Apart from the timed steps, because watching each op costs a little. */
static bool add_profile(cJSON *result, Bench *bench, Error *error)
{
    double began = clock_seconds();
    Stopwatch watch = {{charge}, began};
    bench->engine->observe(bench->engine, &watch.observer);
    bool ok = true;
    for (int i = 0; ok && i < PROFILED_STEPS; i++)
        ok = step(bench, error);
    bench->engine->observe(bench->engine, NULL);
    cJSON *ops = cJSON_AddArrayToObject(result, "ops");
    for (int i = 0; i < OP_KINDS; i++)
        add_slowest_op(ops, &watch, watch.last - began);
    return ok;
}

static cJSON *measure(Bench *bench, int steps, Reporter *reporter, Error *error)
{
    cJSON *result = cJSON_CreateObject();
    char *cpu = system_cpu_model();
    cJSON_AddStringToObject(result, "cpu", cpu);
    free(cpu);
    cJSON_AddStringToObject(result, "precision", precision_name(bench->engine->precision));
    cJSON_AddStringToObject(result, "backend", backend_name(bench->config->backend));
    cJSON_AddStringToObject(result, "isa", bench->engine->isa);
    json_add_integer(result, "threads", threads_asked());
    json_add_integer(result, "working_threads", omp_get_max_threads());
    json_add_integer(result, "parameters", (int64_t)bench->engine->layout.parameters);
    if (add_speed(result, bench, steps, reporter, error) && add_profile(result, bench, error))
        return result;
    cJSON_Delete(result);
    return NULL;
}

cJSON *bench_run(const Config *config, int steps, Reporter *reporter, Error *error)
{
    Bench bench = {config, engine_for(config, MODEL_WITH_OPTIMIZER, error), .schedule = SCHEDULE_START,
                   .stream = first_window_stream(config->train.seed)};
    if (!bench.engine)
        return NULL;
    DatasetRequest request = config_dataset_request(config);
    cJSON *result = NULL;
    if (dataset_open(&bench.data, &request, reporter, error))
        bench.windows = allocate_windows(config, &bench.data.train, error);
    if (bench.windows) {
        bench.engine->initialize(bench.engine, config->train.seed, config->train.nudge);
        result = measure(&bench, steps, reporter, error);
    }
    free(bench.windows);
    dataset_close(&bench.data);
    bench.engine->destroy(bench.engine);
    return result;
}
