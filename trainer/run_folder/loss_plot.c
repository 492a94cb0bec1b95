#include "trainer/run_folder/loss_plot.h"

#include "base/files.h"
#include "base/render/plot.h"
#include "trainer/run_folder/run_files.h"

bool loss_plot_save(const Metrics *metrics, const char *folder, Error *error)
{
    size_t count = metrics->eval_count;
    AUTO_FREE double *steps = allocate(3 * count, sizeof(double));
    double *training = steps + count, *held_out = training + count;
    for (size_t i = 0; i < count; i++) {
        steps[i] = (double)metrics->evals[i].step;
        training[i] = metrics->evals[i].train_loss;
        held_out[i] = metrics->evals[i].valid_full_loss;
    }
    PlotSeries series[] = {
        {"training batch", PLOT_DASHED, PLOT_GREY, count, .x = steps, .y = training},
        {"held-out", PLOT_LINE, PLOT_BLUE, count, .x = steps, .y = held_out},
    };
    Plot plot = {"Loss", .x_label = "step", .y_label = "nats per token", series, LENGTH(series)};
    AUTO_FREE char *path = path_join(folder, RUN_PLOT);
    return plot_save_svg(&plot, path, error);
}
