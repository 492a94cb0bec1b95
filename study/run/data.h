/* Identifies the data that the arms train and are scored on. data.json keeps the facts, so that a finished study no
 * longer needs the data. These functions fill or store the evidence's `data` and `final_windows`. */
#pragma once

#include "study/judge/evidence.h"
#include "study/run/folder.h"

/* Opens each arm's data, which fills the token cache for the runs, and refuses arms whose losses would not compare. If
 * the evidence's facts are `known` already, it refuses data that has changed since. */
bool data_prepare(Evidence *evidence, const Plan *plan, bool known, Reporter *reporter, Error *error);

/* Repairs the plan's data paths that lead nowhere, if the data has moved together with the folder. */
void data_follow_move(Plan *plan, const StudyFolder *folder);

bool data_save(const Evidence *evidence, const StudyFolder *folder, Error *error);
bool data_load(Evidence *evidence, const StudyFolder *folder, Error *error);
