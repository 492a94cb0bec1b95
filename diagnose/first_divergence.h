/* Finds the first divergence of two runs: the step and the op at which their bits first differ.
 *
 * The logs narrow it to the steps between two evaluations. Both runs are reproduced up to the earlier one, and then
 * traced side by side. If that fails or shows nothing, the runs' own trace files are compared. */
#pragma once

#include "base/reporter.h"
#include "diagnose/compare.h"
#include "diagnose/fingerprints.h"
#include "diagnose/value_gap.h"

typedef struct {
    OpDivergence op;
    bool from_traces; /* it was found in the runs' own trace files */
    ValueGap gap;     /* at op.shared; zeroed if from_traces, because trace files hold no values */
    Error remark;     /* why nothing was found, or what limits the finding; the message may be empty */
} FirstDivergence;

/* Takes a comparison whose bits differ. Runs both configs again in this process, and writes no file. */
FirstDivergence find_first_divergence(const Comparison *comparison, Reporter *reporter);

void first_divergence_write_plain(const FirstDivergence *divergence, FILE *out);

/* Adds "first_op" and "first_op_remark". */
void first_divergence_add_to_json(const FirstDivergence *divergence, cJSON *object);
