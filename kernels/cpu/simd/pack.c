/* Packing and unpacking: copies between tensors and the kernels' scratch, where rows are whole vectors and so need no
 * masks. A transposed copy goes through registers, one square of LANES × LANES values at a time. */
#include "kernels/cpu/simd/matmul.h"

void pack(Tensor from, real_t *to, ptrdiff_t stride)
{
    for (int row = 0; row < from.rows; row++)
        for (int col = 0; col < from.cols; col += LANES)
            vec_store(to + row * stride + col, vec_load(tensor_row(from, row) + col, from.cols - col), LANES);
}

/* Transposes one square, reading only its first `rows` rows and `cols` columns. Away from the edges both are the
 * constant LANES, and the tests compile away. */
INLINE void pack_square(const real_t *from, ptrdiff_t from_stride, int rows, int cols, real_t *to, ptrdiff_t to_stride)
{
    Vec square[LANES];
    unrolled_for (int i = 0; i < LANES; i++)
        square[i] = i < rows ? vec_load(from + i * from_stride, cols) : (Vec){0};
    vec_transpose(square);
    unrolled_for (int i = 0; i < LANES; i++)
        vec_store(to + i * to_stride, square[i], LANES);
}

void pack_transposed(Tensor from, real_t *to, ptrdiff_t stride)
{
    for (int row = 0; row < from.rows; row += LANES) {
        for (int col = 0; col < from.cols; col += LANES) {
            const real_t *corner = tensor_row(from, row) + col;
            if (from.rows - row >= LANES && from.cols - col >= LANES)
                pack_square(corner, from.stride, LANES, LANES, to + col * stride + row, stride);
            else
                pack_square(corner, from.stride, from.rows - row, from.cols - col, to + col * stride + row, stride);
        }
    }
}

void copy_transposed(Tensor from, Tensor to)
{
    for (int row = 0; row < from.rows; row += LANES) {
        for (int col = 0; col < from.cols; col += LANES) {
            Vec square[LANES];
            unrolled_for (int i = 0; i < LANES; i++)
                square[i] = vec_load(tensor_row(from, min_int(row + i, from.rows - 1)) + col, from.cols - col);
            vec_transpose(square);
            unrolled_for (int i = 0; i < LANES; i++)
                if (col + i < to.rows)
                    vec_store(tensor_row(to, col + i) + row, square[i], to.cols - row);
        }
    }
}

INLINE void unpack_square(const real_t *from, ptrdiff_t stride, Tile tile, real_t factor, const Epilogue *epilogue)
{
    Vec square[LANES];
    unrolled_for (int i = 0; i < LANES; i++)
        square[i] = vec_load(from + i * stride, LANES);
    vec_transpose(square);
    epilogue_tile(tile, square, LANES, 1, factor, epilogue);
}

void unpack_transposed(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue)
{
    for (int row = 0; row < to.rows; row += LANES)
        for (int col = 0; col < to.cols; col += LANES)
            unpack_square(from + col * stride + row, stride, (Tile){to, row, col}, factor, epilogue);
}

void unpack(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue)
{
    Epilogue local = *epilogue; /* a copy that the stores cannot alias */
    for (int row = 0; row < to.rows; row++) {
        for (int col = 0; col < to.cols; col += LANES) {
            Vec value = vec_load(from + row * stride + col, to.cols - col);
            epilogue_tile((Tile){to, row, col}, &value, 1, 1, factor, &local);
        }
    }
}
