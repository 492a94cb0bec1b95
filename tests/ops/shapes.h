/* Seeded shapes for the op cases, with sizes at the edges of triples, tiles, vectors and chunks. */
#pragma once

#include "base/math/random.h"
#include "base/memory.h"
#include "kernels/audit/trial.h"
#include "kernels/formulas.h"

static inline int draw_up_to(uint64_t *random, int largest)
{
    return 1 + (int)(random_unit(random) * largest);
}

/* A multiple of one of the units, or one or two off it. */
static inline int draw_size(uint64_t *random)
{
    static const int units[] = {1, 1, 3, 4, 6, 8, 16, 16, 64};
    int unit = units[draw_up_to(random, LENGTH(units)) - 1], multiple = unit * draw_up_to(random, 4);
    return unit == 1 ? multiple : multiple + draw_up_to(random, 4) - 2;
}

static inline Shape draw_any_shape(uint64_t *random)
{
    Shape shape = {.length = draw_size(random)};
    shape.windows = draw_up_to(random, 4) == 1 ? draw_size(random) : draw_up_to(random, 4);
    shape.heads = draw_up_to(random, 2) == 1 ? 1 : draw_up_to(random, 4);
    shape.width = draw_size(random);
    shape.other = draw_size(random);
    shape.count = (size_t)draw_size(random);
    if (draw_up_to(random, 4) == 1)
        shape.count = (size_t)draw_up_to(random, 3) * SUM_CHUNK - 2 + (size_t)draw_up_to(random, 3);
    if (draw_up_to(random, 4) == 1) {
        shape.windows = 1;
        shape.first = draw_up_to(random, shape.length) - 1;
    }
    return shape;
}

/* The first shapes are fixed: the smallest, and those that are past some block size in one way or another. */
static inline Shape test_shape(int index, uint64_t seed)
{
    static const Shape fixed[] = {
        {.windows = 1, .length = 1, .heads = 1, .width = 1, .other = 1, .count = 1},
        {.windows = 43, .length = 27, .heads = 1, .width = 7, .other = 19, .count = 17 * SUM_CHUNK + 5},
        {.windows = 1, .length = 5, .heads = 3, .width = 243, .other = 290, .count = 16 * SUM_CHUNK},
        {.windows = 1, .length = 7, .heads = 1, .width = 1031, .other = 21, .count = 2 * SUM_CHUNK + 1},
        {.windows = 1, .length = 200, .heads = 1, .width = 17, .other = 65, .count = SUM_CHUNK},
        {.windows = 1, .first = 1027, .length = 1030, .heads = 2, .width = 6, .other = 2, .count = 2},
        {.windows = 1, .first = 250, .length = 300, .heads = 1, .width = 5, .other = 300, .count = 2},
        {.windows = 14, .length = 27, .heads = 1, .width = 50, .other = 70, .count = 3},
        {.windows = 1, .first = 1999, .length = 2001, .heads = 1, .width = 2, .other = 2, .count = 2},
        {.windows = 1, .first = 4000, .length = 4001, .heads = 1, .width = 2, .other = 2, .count = 2},
        {.windows = 2, .length = 11, .heads = 1, .width = 301, .other = 67, .count = 2},
    };
    if (index < (int)LENGTH(fixed))
        return fixed[index];
    uint64_t random = random_mix(seed) | 1;
    for (;;) {
        Shape s = draw_any_shape(&random);
        int64_t rows = (int64_t)s.windows * s.length, longer = max_int(s.other, s.length * s.heads);
        if (rows * s.width * longer < 300000 && rows * longer < 15000 && rows < 700)
            return s;
    }
}
