/* Reads the labelled lines of the files in /proc and /sys. */
#pragma once

/* Returns the rest of the first line of FOLDER/NAME that begins with `label`, or NULL. The caller frees it. */
char *read_field(const char *folder, const char *name, const char *label);

/* Returns NaN for "max", -1 or a missing file. fmin() ignores NaN, so it stands for "no limit". */
double read_amount(const char *folder, const char *name, const char *label);
