/* Moving values between tensors and the kernels' scratch, where rows are whole vectors. */
#include "kernels/cpu/simd/matmul.h"

void copy_into(Tensor from, real_t *to, ptrdiff_t stride)
{
    for (int row = 0; row < from.rows; row++)
        for (int col = 0; col < from.cols; col += LANES)
            vec_store(to + row * stride + col, vec_load(tensor_row(from, row) + col, from.cols - col), LANES);
}

/* A square from the tensor's first `rows` rows and `cols` columns; they are constant for all but the edges. */
INLINE void square_into(const real_t *from, ptrdiff_t from_stride, int rows, int cols, real_t *to, ptrdiff_t to_stride)
{
    Vec square[LANES];
    unrolled_for (int i = 0; i < LANES; i++)
        square[i] = i < rows ? vec_load(from + i * from_stride, cols) : (Vec){0};
    vec_transpose(square);
    unrolled_for (int i = 0; i < LANES; i++)
        vec_store(to + i * to_stride, square[i], LANES);
}

void transpose_into(Tensor from, real_t *to, ptrdiff_t stride)
{
    for (int row = 0; row < from.rows; row += LANES) {
        for (int col = 0; col < from.cols; col += LANES) {
            const real_t *corner = tensor_row(from, row) + col;
            if (from.rows - row >= LANES && from.cols - col >= LANES)
                square_into(corner, from.stride, LANES, LANES, to + col * stride + row, stride);
            else
                square_into(corner, from.stride, from.rows - row, from.cols - col, to + col * stride + row, stride);
        }
    }
}

INLINE void square_from(const real_t *from, ptrdiff_t stride, Tile tile, real_t factor, const Epilogue *epilogue)
{
    Vec square[LANES];
    unrolled_for (int i = 0; i < LANES; i++)
        square[i] = vec_load(from + i * stride, LANES);
    vec_transpose(square);
    epilogue_tile(tile, square, LANES, 1, factor, epilogue);
}

void transpose_from(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue)
{
    for (int row = 0; row < to.rows; row += LANES)
        for (int col = 0; col < to.cols; col += LANES)
            square_from(from + col * stride + row, stride, (Tile){to, row, col}, factor, epilogue);
}

void copy_from(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue)
{
    Epilogue local = *epilogue;
    for (int row = 0; row < to.rows; row++) {
        for (int col = 0; col < to.cols; col += LANES) {
            Vec value = vec_load(from + row * stride + col, to.cols - col);
            epilogue_tile((Tile){to, row, col}, &value, 1, 1, factor, &local);
        }
    }
}
