/* Between two evaluations, the step and the op at which two runs part. */
#pragma once

#include "base/reporter.h"
#include "diagnose/compare.h"
#include "diagnose/fingerprints.h"
#include "diagnose/value_gap.h"

typedef struct {
    Fork fork;
    bool from_traces; /* the runs' own, since running them again did not show it */
    ValueGap gap;     /* at fork.shared; not from traces, which hold no values */
    Error remark;     /* why nothing was found, or what limits the finding; the message may be empty */
} FirstDivergence;

/* For runs whose bits differ. It runs both configs again, in this process, and writes nothing. */
FirstDivergence find_first_divergence(const Comparison *comparison, Reporter *reporter);

void first_divergence_write_plain(const FirstDivergence *divergence, FILE *out);
void first_divergence_add_to_json(const FirstDivergence *divergence, cJSON *object);
