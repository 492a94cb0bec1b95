#include "trainer/checkpoint/state.h"

#include <math.h>

uint64_t first_window_stream(uint64_t seed)
{
    return seed ? seed : 1;
}

State state_at_start(const Config *config)
{
    return (State){
        .config = *config,
        .schedule = SCHEDULE_START,
        .window_stream = first_window_stream(config->train.seed),
        .numerics_version = NUMERICS_VERSION,
        .train_loss = NAN,
        .lr = NAN,
        .grad_norm = NAN,
        .flipped_share = NAN,
        .tok_per_s = NAN,
    };
}
