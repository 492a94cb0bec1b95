#include "trainer/run_folder/run_log.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/render/plot.h"
#include "trainer/run_folder/run_files.h"

static const double PLOT_SECONDS = 2;

static void write_event(FILE *stream, Metrics *metrics, const cJSON *event)
{
    char *line = json_print(event, JSON_ONE_LINE);
    fprintf(stream, "%s\n", line);
    free(line);
    metrics_add(metrics, event);
}

typedef struct {
    AtomicFile file;
    Metrics *metrics;
    int64_t last_step;
} Rewrite;

static void keep_unless_later(void *context, const cJSON *event)
{
    Rewrite *rewrite = context;
    if (event_step(event) <= rewrite->last_step)
        write_event(rewrite->file.stream, rewrite->metrics, event);
}

static bool cut_back(RunLog *log, int64_t step, Error *error)
{
    Rewrite rewrite = {.metrics = &log->metrics, .last_step = step};
    bool ok = atomic_file_open(&rewrite.file, log->path, error) &&
              metrics_scan(log->path, keep_unless_later, &rewrite, error) && atomic_file_commit(&rewrite.file, error);
    atomic_file_abandon(&rewrite.file);
    return ok;
}

static bool write_failed(const RunLog *log, Error *error)
{
    return failure(error, "%s: cannot write: %s", log->path, strerror(errno));
}

bool run_log_open(RunLog *log, const char *folder, int64_t step, Error *error)
{
    *log = (RunLog){
        .path = path_join(folder, RUN_METRICS), .plot_path = path_join(folder, RUN_PLOT), .plotted_at = -INFINITY};
    if (path_exists(log->path) && !cut_back(log, step, error))
        return false;
    log->stream = fopen(log->path, "abe");
    return log->stream || write_failed(log, error);
}

void run_log_close(RunLog *log)
{
    if (log->stream)
        fclose(log->stream);
    metrics_destroy(&log->metrics);
    free(log->path);
    free(log->plot_path);
    *log = (RunLog){0};
}

static bool plot(RunLog *log, Error *error)
{
    size_t count = log->metrics.eval_count;
    double *steps = allocate(3 * count, sizeof(double)), *training = steps + count, *held_out = training + count;
    for (size_t i = 0; i < count; i++) {
        steps[i] = (double)log->metrics.evals[i].step;
        training[i] = log->metrics.evals[i].train_loss;
        held_out[i] = log->metrics.evals[i].valid_full_loss;
    }
    PlotSeries series[] = {
        {.label = "training batch",
         .style = PLOT_DASHED,
         .color = PLOT_GREY,
         .count = count,
         .x = steps,
         .y = training},
        {.label = "held-out", .style = PLOT_LINE, .color = PLOT_BLUE, .count = count, .x = steps, .y = held_out},
    };
    Plot chart = {.title = "Loss",
                  .x_label = "step",
                  .y_label = "nats per token",
                  .series = series,
                  .series_count = LENGTH(series)};
    bool ok = plot_save_svg(&chart, log->plot_path, error);
    free(steps);
    log->plotted_at = clock_seconds();
    return ok;
}

bool run_log_add(RunLog *log, cJSON *event, Error *error)
{
    write_event(log->stream, &log->metrics, event);
    cJSON_Delete(event);
    if (fflush(log->stream) != 0 || ferror(log->stream))
        return write_failed(log, error);
    bool plot_is_due =
        log->metrics.end || (log->metrics.eval_count && clock_seconds() - log->plotted_at >= PLOT_SECONDS);
    return !plot_is_due || plot(log, error);
}

bool run_log_sync(RunLog *log, Error *error)
{
    return fsync(fileno(log->stream)) == 0 || write_failed(log, error);
}
