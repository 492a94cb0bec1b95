/* Compares a trial's outputs with what the reference trial expects. */
#pragma once

#include "kernels/audit/finding.h"
#include "kernels/audit/trial.h"

/* Adds to `finding` how a trial compares with the reference trial of the same case, shape, seed and variant. The two
 * may be one. */
void judge_trial(const Trial *trial, const Trial *reference, Finding *finding);
