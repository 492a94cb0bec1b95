/* The tables that the terminal, report.md and report.html share. The caller frees each. */
#pragma once

#include "base/render/text_table.h"
#include "study/judge/findings.h"

typedef struct {
    char text[96];
} FigureText;

/* A missing figure reads as a dash, and an infinite one as "never". */
FigureText figure_text(double value, Unit unit);
FigureText limit_text(const Judgement *judgement);  /* such as "≤ 0.01" */
FigureText margin_text(const Judgement *judgement); /* such as "0.0040 to spare" */
FigureText memory_text(double kilobytes);

TextTable summary_of_rules(const Findings *findings);
TextTable summary_of_figures(const Figures *figures);
TextTable summary_of_seeds(const Findings *findings);
TextTable summary_of_arms(const Evidence *evidence, const cJSON *differences);
TextTable summary_of_method(const Findings *findings);
