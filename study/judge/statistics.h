/* Student's t intervals, at 95% and two-sided. NaN stands for a figure that the sample is too small for. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t count;
    double mean, deviation; /* the deviation divides by count - 1 */
} Sample;

typedef struct {
    double mean, low, high;
} Interval;

Sample sample_of(const double *values, size_t count);
Interval interval_of_mean(Sample sample);

/* Returns the value that |T| stays below with probability 0.95. */
double student_critical(size_t degrees);

/* Returns how large the sample must grow for its interval to exclude `limit`, if the mean and the deviation stay as
 * they are. Returns 0 if `most` values would not do. */
size_t sample_size_needed(Sample sample, double limit, size_t most);
