#pragma once

#include <stdlib.h>

/* HSLM_TEST_ROUNDS=N makes a property test try N times as many cases. */
static inline int test_rounds(void)
{
    const char *text = getenv("HSLM_TEST_ROUNDS");
    long rounds = text ? strtol(text, NULL, 10) : 1;
    return rounds < 1 ? 1 : (int)rounds;
}
