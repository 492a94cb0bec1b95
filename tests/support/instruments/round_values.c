/* round-fBITS HOW FORMAT ROWS COLS: rounds the real_t values on standard input to standard output. HOW is `nearest` or
 * `stochastic` for the op, or `unscaled` for its scalar rounding alone. Built per precision. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/formats.h"
#include "kernels/ops.h"

static Format format_named(const char *name)
{
    Format format = FORMAT_NONE;
    while (strcmp(format_names[format], name) != 0)
        format++;
    return format;
}

static bool round_tensor(const char *how, Format format, Tensor x)
{
    if (strcmp(how, "unscaled") == 0) {
        for (size_t i = 0; i < (size_t)x.rows * (size_t)x.cols; i++)
            x.data[i] = (real_t)grid_round(format_grid(format), (double)x.data[i], ROUND_TO_NEAREST);
        return true;
    }
    Ops ops;
    Error error;
    if (!ops_open(&ops, BACKEND_CPU, &(Numerics){0}, (Extent){1, 1, 1}, &error))
        return false;
    Rounding rounding = {.format = format,
                         .parts = 1,
                         .width = x.cols,
                         .state = &(StepState){.step = 1},
                         .stochastic = strcmp(how, "stochastic") == 0};
    ops.round_to_format(&ops, "values", &rounding, x, x);
    ops.close(&ops);
    return true;
}

int main(int count, char **words)
{
    if (count != 5)
        return 2;
    int rows = (int)strtol(words[3], NULL, 10), cols = (int)strtol(words[4], NULL, 10);
    size_t size = (size_t)rows * (size_t)cols;
    real_t *values = allocate(size, sizeof *values);
    bool ok = fread(values, sizeof *values, size, stdin) == size &&
              round_tensor(words[1], format_named(words[2]), tensor_packed(values, rows, cols)) &&
              fwrite(values, sizeof *values, size, stdout) == size;
    free(values);
    return !ok;
}
