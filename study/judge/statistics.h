/* Student's t intervals, at 95% and two-sided. NaN stands for a figure that the sample is too small for. */
#pragma once

#include <stddef.h>

enum { SAMPLE_SIZE_MAX = 1000 };

typedef struct {
    size_t count;
    double mean, deviation; /* the deviation divides by count - 1 */
} Sample;

typedef struct {
    double mean, low, high;
} Interval;

Sample sample_of(const double *values, size_t count);
Interval interval_of_mean(Sample sample);

/* |T| stays below this with probability 0.95. */
double student_critical(size_t degrees);

/* The fewest values, more than the sample has, whose interval would leave out `limit` if the mean and the deviation
 * stayed as they are; 0 if SAMPLE_SIZE_MAX would not do. */
size_t sample_size_needed(Sample sample, double limit);
