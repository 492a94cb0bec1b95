#include "kernels/cpu/simd/simd.h"

/* Turns `left` pairs, as many as a vector holds, from pair or column i of a head. */
INLINE void rotate_vector(const Rotation *rotation, int position, real_t *head, int i, int left, real_t direction)
{
    const real_t *cos = tensor_row(rotation->cos, position) + i, *sin = tensor_row(rotation->sin, position) + i;
    Vec a = vec_load(head + i, left), cosine = vec_load(cos, left), sine = vec_load(sin, left) * direction;
    if (rotation->interleaved) {
        vec_store(head + i, a * cosine + vec_partners(a, 1) * sine, left);
        return;
    }
    real_t *second = head + i + rotation->cos.cols / 2;
    Vec b = vec_load(second, left);
    vec_store(head + i, a * cosine + b * sine, left);
    vec_store(second, b * cosine - a * sine, left);
}

/* Rows are the innermost loop: along a row, each partial load would wait for the store that it overlaps. */
static void rotate(const Ops *ops, const char *name, const Rotation *shared, Span span, Tensor x, bool backward)
{
    enum { ROWS = 16 };
    Rotation rotation = *shared;
    int cols = rotation.interleaved ? rotation.cos.cols : rotation.cos.cols / 2;
#pragma omp parallel firstprivate(rotation, x)
    for (Range rows = thread_share(x.rows); rows.begin < rows.end; rows.begin += ROWS) {
        int count = min_int(ROWS, rows.end - rows.begin), positions[ROWS];
        for (int r = 0; r < count; r++)
            positions[r] = span_position(span, rows.begin + r);
        for (int head = 0; head < x.cols; head += x.cols / rotation.heads)
            for (int i = 0; i < cols; i += LANES)
                for (int r = 0; r < count; r++)
                    rotate_vector(&rotation, positions[r], tensor_row(x, rows.begin + r) + head, i, cols - i,
                                  backward ? -1 : 1);
    }
}

void install_rotation(Ops *ops)
{
    ops->rotate = rotate;
}
