/* The case of `round_to_format`. */
#include "kernels/audit/cases.h"

/* Rounding has one right answer, so the plain op's bits are expected. Other tests compare those with ml_dtypes. */
void round_to_format_case(Trial *trial)
{
    enum { NO_STATE, NEAREST, STOCHASTIC, DIVERGED };
    int mode = trial_choose(trial, "mode", 4), share = trial->shape.width;
    Rounding rounding = {.format = (Format)(FORMAT_F32 + trial_choose(trial, "format", FORMAT_INT8)),
                         .parts = trial->shape.heads,
                         .stochastic = mode == STOCHASTIC,
                         .key = trial->random};
    rounding.width = draw_below(trial, 2) ? share : 1 + draw_below(trial, share);
    rounding.first_row = draw_below(trial, 1000);
    rounding.state = mode == NO_STATE ? NULL : new_state(trial, mode == DIVERGED);
    Tensor x = new_tensor(trial, forward_rows(trial), rounding.parts * share, DRAW_ANY);
    Tensor y = trial_choose(trial, "in place", 2) ? x : new_like(trial, x, DRAW_NOTHING);
    TRIAL_CALL(trial, round_to_format, &rounding, x, y);

    for (int row = 0; mode != DIVERGED && row < y.rows; row++)
        for (int col = 0; col < y.cols; col += share)
            expect_same(trial, tensor_row(y, row) + col, (size_t)rounding.width, sizeof *y.data);
}
