/* The figures of report.html. Each writes nothing when the evidence has nothing for it. */
#pragma once

#include <stdio.h>

#include "study/judge/findings.h"

void chart_curves(const Findings *findings, FILE *out);
void chart_gaps(const Findings *findings, FILE *out);
void chart_speed(const Findings *findings, FILE *out);
