/* `hslm bench`: times training steps. */
#include "cli/command.h"
#include "cli/config_flags.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "diagnose/bench.h"

static int run(const Arguments *arguments, Error *error)
{
    Config config;
    int64_t steps = 30;
    if (!flag_integer(arguments, "--steps", 1, 1000000, &steps, error) ||
        !config_from_flags(&config, arguments, error) || !config_finish(&config, error))
        return error->kind;
    cJSON *result = bench_run(&config, (int)steps, terminal_reporter(arguments), error);
    return exit_status(print_and_delete(arguments, result), error);
}

const Command bench_command = {
    .name = "bench",
    .summary = "time a training step: tok/s, share of the dense roofline, memory, and time and tasks per op",
    .usage = "[FLAG]...",
    .details = "The dense roofline is this machine's measured FMA peak over the FLOP that dense products would need.\n"
               "With no config, the shape is the release's. Run it with nothing else running.",
    .example = "hslm bench --precision f32\n"
               "hslm bench --precision f32 --backend openblas --threads 1",
    .flags =
        (const Flag[]){
            CONFIG_FLAG,
            PRECISION_FLAG,
            BACKEND_FLAG,
            DATA_FLAG,
            SET_FLAG,
            {"--steps", "N", "how many steps to time (30)"},
            THREADS_FLAG,
            JSON_FLAG,
            QUIET_FLAG,
            {0},
        },
    .run = run,
};
