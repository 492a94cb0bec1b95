/* The gradients of biases and gains, which are sums down the columns of dy [T, D].
 *
 * A thread for each of a few hundred columns cannot fill a GPU. So the rows are cut into at most BANDS_MAX bands. The
 * first kernel gives a thread one column of one band, and writes [bands, D] to scratch memory. The second adds each
 * column's bands in order. Neighbouring threads read neighbouring columns. */
#include "kernels/cuda/launch.cuh"

enum { BAND_ROWS_MIN = 32, BANDS_MAX = 64 };

/* A term is dy, times x · inverse if there is an x. */
__global__ static void band_sums_kernel(Tensor x, const real_t *inverse, Tensor dy, int band_rows, Tensor bands)
{
    int band = own_row(), col = own_col(), end = min_int((band + 1) * band_rows, dy.rows);
    if (col >= dy.cols)
        return;
    real_t sum = 0;
    for (int row = band * band_rows; row < end; row++)
        sum += (x.data ? tensor_row(x, row)[col] * inverse[row] : 1) * tensor_row(dy, row)[col];
    tensor_row(bands, band)[col] = sum;
}

__global__ static void add_bands_kernel(Tensor bands, real_t *out, bool first)
{
    int col = own_col();
    if (col >= bands.cols)
        return;
    real_t sum = first ? 0 : out[col];
    for (int band = 0; band < bands.rows; band++)
        sum += tensor_row(bands, band)[col];
    out[col] = sum;
}

static void gain_gradient(const Ops *ops, const char *name, Tensor x, const real_t *inverse, Tensor dy, real_t *dgain,
                          Accumulation accumulation)
{
    int band_rows = max_int(BAND_ROWS_MIN, divide_up(dy.rows, BANDS_MAX));
    Tensor bands = tensor_packed((real_t *)ops->scratch, divide_up(dy.rows, band_rows), dy.cols);
    launch(ops, band_sums_kernel, thread_per_value(bands.rows, bands.cols), x, inverse, dy, band_rows, bands);
    launch(ops, add_bands_kernel, thread_per_value(1, bands.cols), bands, dgain, accumulation.first);
}

static void bias_gradient(const Ops *ops, const char *name, Tensor dy, real_t *dbias, Accumulation accumulation)
{
    gain_gradient(ops, name, Tensor{}, nullptr, dy, dbias, accumulation);
}
