/* Rotary position embedding, in place on x [tokens][heads · head width]. A task is a few rows.
 *
 * Each pair (a, b) of a head's columns becomes (a cos - b sin, b cos + a sin), and the backward pass negates sin. The
 * table of sines is already negated in a pair's first column. So where pairs are interleaved, a whole vector is x · cos
 * + swapped(x) · sin. Otherwise a and b come from two vectors, one in each half of the rotated columns. */
#include "kernels/cpu/simd/simd.h"

/* Rotates the pairs that start in one vector, at column i of a head. `direction` is 1 forward and -1 backward. */
INLINE void rotate_vector(const Rotation *rotation, int position, real_t *head, int i, int left, real_t direction)
{
    const real_t *cos = tensor_row(rotation->cos, position) + i, *sin = tensor_row(rotation->sin, position) + i;
    Vec a = vec_load(head + i, left), cosine = vec_load(cos, left), sine = vec_load(sin, left) * direction;
    if (rotation->interleaved) {
        vec_store(head + i, a * cosine + vec_butterfly(a, 1) * sine, left);
        return;
    }
    real_t *second = head + i + rotation->cos.cols / 2;
    Vec b = vec_load(second, left);
    vec_store(head + i, a * cosine + b * sine, left);
    vec_store(second, b * cosine - a * sine, left);
}

/* The innermost loop is over rows. Going along a row, each partial load would overlap the store before it, and
 * stall. */
static void rotate_rows(const void *args, Range rows)
{
    RotateArgs a = *(const RotateArgs *)args;
    int cols = a.rotation.interleaved ? a.rotation.cos.cols : a.rotation.cos.cols / 2;
    for (; rows.begin < rows.end; rows.begin += TASK_ROWS) {
        int count = min_int(TASK_ROWS, rows.end - rows.begin), positions[TASK_ROWS];
        for (int r = 0; r < count; r++)
            positions[r] = span_position(a.span, rows.begin + r);
        for (int head = 0; head < a.x.cols; head += a.x.cols / a.rotation.heads)
            for (int i = 0; i < cols; i += LANES)
                for (int r = 0; r < count; r++)
                    rotate_vector(&a.rotation, positions[r], tensor_row(a.x, rows.begin + r) + head, i, cols - i,
                                  a.backward ? -1 : 1);
    }
}

static void rotate(const Ops *ops, const char *name, const Rotation *rotation, Span span, Tensor x, bool backward)
{
    team_for(ops->team, x.rows, TASK_ROWS, rotate_rows, &(RotateArgs){*rotation, span, x, backward});
}

void install_rotation(Ops *ops)
{
    ops->rotate = rotate;
}
