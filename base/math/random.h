/* Random numbers: the xorshift64 stream behind initial values, training windows and sampling, and a 64-bit hash. */
#pragma once

#include <stdint.h>

#include "base/math/host_device.h"

/* Advances the stream and returns its new state. The state must not be 0. */
static inline uint64_t random_next(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

/* Returns a uniform number in [0, 1). */
static inline double random_unit(uint64_t *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

/* SplitMix64's output function: nearby inputs give unrelated results, so it seeds streams and hashes counters. */
HOST_DEVICE static inline uint64_t random_mix(uint64_t x)
{
    x += 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}
