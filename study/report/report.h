/* The views of a study's findings. None holds a path of the machine that it ran on. */
#pragma once

#include <stdio.h>

#include "study/judge/findings.h"

void report_write_plain(const Findings *findings, FILE *out); /* short, for a terminal */
void report_write_markdown(const Findings *findings, FILE *out);
void report_write_html(const Findings *findings, FILE *out);
cJSON *report_json(const Findings *findings); /* the caller frees it */

/* The parts of that which `hslm compare` and `hslm eval` have too. */
void report_add_interval(cJSON *parent, const char *key, Interval interval);
void report_add_figures(cJSON *root, const Figures *figures);
void report_add_arm(cJSON *object, const Evidence *evidence, const Figures *figures, Arm arm);

/* report.md, report.html, and last of all verdict.json. */
bool reports_save(const Findings *findings, const char *folder, Error *error);
