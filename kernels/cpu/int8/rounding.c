/* Rounds f32 to int8, with a scale for each row or for each column of a block. Each takes two passes: one finds the
 * peak, and one multiplies and rounds. Both work on lines of 64 values, which make one cache line of int8. A task is
 * a few rows, or one line's columns of a block. */
#include "kernels/cpu/int8/int8.h"
#include "kernels/cpu/simd/prefetch.h"

enum { LINE_PARTS = INT8_LINE / LANES, ROWS_AHEAD = 4 };

/* Reads part of a line that has `left` values. Those past them are 0. */
INLINE Vec load_part(const float *line, int left, int part)
{
    return left > part * LANES ? vec_load(line + part * LANES, left - part * LANES) : (Vec){0};
}

/* Magnitudes are compared as integers, which keeps their order and puts NaN above all. */
INLINE VecBits larger_size(VecBits peak, Vec x)
{
    VecBits size = (VecBits)vec_abs(x);
#if defined(X86)
    return (VecBits)X86(max_epi32)(AS_X86(peak), AS_X86(size));
#else
    return (VecBits)vec_select(size > peak, (Vec)size, (Vec)peak);
#endif
}

/* Rounds to the nearest whole number, and at a tie to the even one. */
INLINE VecBits nearest(Vec x)
{
#if defined(X86)
    return (VecBits)X86(cvtps_epi32)(x);
#else
    Vec shifter = vec_splat(0x1.8p23f); /* a sum with this has no bits below 1 */
    return (VecBits)(x + shifter) - (VecBits)shifter;
#endif
}

INLINE void store_line(const VecBits whole[LINE_PARTS], int8_t *to)
{
#if defined(X86)
    unrolled_for (int i = 0; i < LINE_PARTS; i += 4) {
        VecBits bytes = (VecBits)X86(packs_epi16)(X86(packs_epi32)(AS_X86(whole[i]), AS_X86(whole[i + 1])),
                                                  X86(packs_epi32)(AS_X86(whole[i + 2]), AS_X86(whole[i + 3])));
        bytes = transposed_words(bytes, LANES / GROUP_LANES);
        memcpy(to + i * LANES, &bytes, sizeof bytes);
    }
#else
    typedef int8_t LaneBytes __attribute__((vector_size(LANES)));
    unrolled_for (int i = 0; i < LINE_PARTS; i++) {
        LaneBytes bytes = __builtin_convertvector(whole[i], LaneBytes);
        memcpy(to + i * LANES, &bytes, sizeof bytes);
    }
#endif
}

INLINE void add_noise(Vec scaled[LINE_PARTS], uint64_t key, int col)
{
    float noise[INT8_LINE];
    for (int i = 0; i < INT8_LINE; i++)
        noise[i] = int8_noise(key, col + i);
    unrolled_for (int i = 0; i < LINE_PARTS; i++) {
        Vec x = scaled[i] + vec_load(noise + i * LANES, LANES), top = vec_splat(INT8_TOP);
        scaled[i] = vec_select(x > top, top, vec_select(x < -top, -top, x));
    }
}

/* Rounds and stores the line at `col` of a row, which is already scaled. Returns the values' sum, in several lanes. */
INLINE VecBits round_line(Vec scaled[LINE_PARTS], Dither dither, int row, int col, Int8Tensor out)
{
    if (dither.state)
        add_noise(scaled, dither_key(dither, row), col);
    VecBits whole[LINE_PARTS], sum = {0};
    unrolled_for (int i = 0; i < LINE_PARTS; i++)
        sum += whole[i] = nearest(scaled[i]);
    store_line(whole, int8_row(out, row) + col);
    return sum;
}

INLINE float row_peak(const float *x, int count)
{
    VecBits even = {0}, odd = {0};
    int i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        even = larger_size(even, vec_load(x + i, LANES));
        odd = larger_size(odd, vec_load(x + i + LANES, LANES));
    }
    VecBits peak = larger_size(larger_size(even, load_part(x + i, count - i, 0)),
                               (Vec)larger_size(odd, load_part(x + i, count - i, 1)));
    unrolled_for (int distance = LANES / 2; distance > 0; distance /= 2)
        peak = larger_size(peak, vec_butterfly((Vec)peak, distance));
    return ((Vec)peak)[0];
}

typedef struct {
    Tensor x;
    Dither dither;
    Int8Rows out;
} RowRounding;

INLINE VecBits round_row_line(const RowRounding *r, int row, int col, int left, float inverse)
{
    Vec scaled[LINE_PARTS];
    unrolled_for (int i = 0; i < LINE_PARTS; i++)
        scaled[i] = load_part(tensor_row(r->x, row) + col, left, i) * inverse;
    return round_line(scaled, r->dither, row, col, r->out.values);
}

static void round_some_rows(const void *args, Range rows)
{
    RowRounding r = *(const RowRounding *)args;
    for (int row = rows.begin; row < rows.end; row++) {
        for (int col = 0; col < r.x.cols; col += INT8_LINE)
            prefetch_bytes(r.out.values.data, (row + ROWS_AHEAD) * r.out.values.stride + col, TO_WRITE);
        Int8Scale scale = int8_scale(row_peak(tensor_row(r.x, row), r.x.cols));
        VecBits sum = {0};
        for (int col = 0; col < r.x.cols; col += INT8_LINE) {
            if (HAS_SPARE_LOADS)
                prefetch_block(r.x, row + ROWS_AHEAD, 1, col, INT8_LINE, TO_READ);
            if (scale.inverse == 0)
                memset(int8_row(r.out.values, row) + col, 0, INT8_LINE);
            else if (col + INT8_LINE <= r.x.cols)
                sum += round_row_line(&r, row, col, INT8_LINE, scale.inverse);
            else
                sum += round_row_line(&r, row, col, r.x.cols - col, scale.inverse);
        }
        unrolled_for (int distance = LANES / 2; distance > 0; distance /= 2)
            sum += (VecBits)vec_butterfly((Vec)sum, distance);
        r.out.scales[row] = scale.scale;
        r.out.sums[row] = sum[0];
    }
}

static void round_rows(const Ops *ops, const char *name, Tensor x, Dither dither, Int8Rows out)
{
    team_for(ops->team, x.rows, TASK_ROWS, round_some_rows, &(RowRounding){x, dither, out});
}

typedef struct {
    Tensor x;
    const float *factors;
    Dither dither;
    Int8Columns out;
} ColumnRounding;

INLINE Vec weighted(const ColumnRounding *c, int row, int col, int left, int part)
{
    return load_part(tensor_row(c->x, row) + col, left, part) * (c->factors ? c->factors[row] : 1);
}

/* Does the `left` columns from `col` on, of one block. */
INLINE void round_block(const ColumnRounding *c, int block, int col, int left)
{
    Range rows = block_rows(&c->out, block);
    VecBits peaks[LINE_PARTS] = {0};
    for (int row = rows.begin; row < rows.end; row++) {
        prefetch_block(c->x, row + 4 * ROWS_AHEAD, 1, col, INT8_LINE, TO_READ);
        prefetch_bytes(int8_row(c->out.values, row), col, TO_WRITE);
        unrolled_for (int i = 0; i < LINE_PARTS; i++)
            peaks[i] = larger_size(peaks[i], weighted(c, row, col, left, i));
    }

    float sizes[INT8_LINE], inverses[INT8_LINE] = {0};
    unrolled_for (int i = 0; i < LINE_PARTS; i++)
        vec_store(sizes + i * LANES, (Vec)peaks[i], LANES);
    for (int i = 0; i < left; i++) {
        Int8Scale scale = int8_scale(sizes[i]);
        tensor_row(c->out.scales, block)[col + i] = scale.scale;
        inverses[i] = scale.inverse;
    }

    for (int row = rows.begin; row < rows.end; row++) {
        Vec scaled[LINE_PARTS];
        unrolled_for (int i = 0; i < LINE_PARTS; i++) {
            Vec inverse = vec_load(inverses + i * LANES, LANES);
            scaled[i] = vec_zero_where(inverse == 0, weighted(c, row, col, left, i) * inverse);
        }
        round_line(scaled, c->dither, row, col, c->out.values);
    }
}

static void round_some_columns(const void *args, Range tasks)
{
    ColumnRounding c = *(const ColumnRounding *)args;
    int lines = divide_up(c.x.cols, INT8_LINE);
    for (int task = tasks.begin; task < tasks.end; task++) {
        int block = task / lines, col = task % lines * INT8_LINE;
        if (col + INT8_LINE <= c.x.cols)
            round_block(&c, block, col, INT8_LINE);
        else
            round_block(&c, block, col, c.x.cols - col);
    }
}

static void round_columns(const Ops *ops, const char *name, Tensor x, const float *factors, Dither dither,
                          Int8Columns out)
{
    team_for(ops->team, out.scales.rows * divide_up(x.cols, INT8_LINE), 1, round_some_columns,
             &(ColumnRounding){x, factors, dither, out});
}

void install_int8_rounding(Ops *ops)
{
    ops->round_rows = round_rows;
    ops->round_columns = round_columns;
}
