/* Draws a token from logits, with the same result on every machine. */
#pragma once

#include "base/token.h"

typedef struct {
    double temperature; /* 0 takes the likeliest token */
    int top_k;          /* 0: all */
    double top_p;       /* 1: all */
    uint64_t seed;
} Sampling;

#define SAMPLING_DEFAULTS ((Sampling){.temperature = 0.8, .top_p = 1})

typedef struct Sampler Sampler;

Sampler *sampler_create(Sampling sampling, int vocab);
void sampler_destroy(Sampler *sampler);

Token sampler_draw(Sampler *sampler, const double *logits); /* vocab finite values */
