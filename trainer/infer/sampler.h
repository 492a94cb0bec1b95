/* Draws a token from logits, with the same result on every machine. docs/generate.md defines the draw. */
#pragma once

#include "base/token.h"

typedef struct {
    double temperature; /* divides the logits; 0 always takes the likeliest token */
    int top_k;          /* keep this many of the likeliest tokens; 0 keeps all */
    double top_p;       /* of those, keep the fewest that have this share of their probability; 1 keeps all */
    uint64_t seed;
} Sampling;

#define SAMPLING_DEFAULTS ((Sampling){.temperature = 0.8, .top_p = 1})

typedef struct Sampler Sampler;

Sampler *sampler_create(Sampling sampling, int vocab); /* the caller frees it with free() */

/* `logits` holds `vocab` values. At least one is finite, and a token that must not be drawn has -∞. */
Token sampler_draw(Sampler *sampler, const double *logits);
