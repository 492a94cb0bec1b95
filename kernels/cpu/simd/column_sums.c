/* The gradients of biases and gains, which are sums down the columns of dy [tokens][cols]:
 *
 *     bias_gradient   dbias = Σ dy
 *     gain_gradient   dgain = Σ x · inverse · dy
 *
 * Each sum is one chain, so a task is a few columns. It is several vectors wide, since one chain of additions alone
 * would wait for each result. */
#include "kernels/cpu/simd/simd.h"

enum { TASK_VECTORS = 4, TASK_COLS = TASK_VECTORS * LANES };

typedef struct {
    Tensor dy;
    real_t *sums;
    bool from_zero;
    Tensor x; /* this and the next only for a gain */
    const real_t *inverse;
} ColumnArgs;

/* Sums `vectors` vectors of columns from `col` on. That number must be a constant. */
INLINE void sum_vectors(const ColumnArgs *c, int col, int vectors)
{
    Vec sum[TASK_VECTORS];
    int left = c->dy.cols - col;
    unrolled_for (int v = 0; v < vectors; v++)
        sum[v] = c->from_zero ? (Vec){0} : vec_load(c->sums + col + v * LANES, left);
    for (int row = 0; row < c->dy.rows; row++) {
        unrolled_for (int v = 0; v < vectors; v++) {
            Vec dy = vec_load(tensor_row(c->dy, row) + col + v * LANES, left);
            sum[v] += c->inverse ? vec_load(tensor_row(c->x, row) + col + v * LANES, left) * c->inverse[row] * dy : dy;
        }
    }
    unrolled_for (int v = 0; v < vectors; v++)
        vec_store(c->sums + col + v * LANES, sum[v], left);
}

static void sum_columns(const void *args, Range cols)
{
    ColumnArgs c = *(const ColumnArgs *)args;
    for (; cols.begin + TASK_COLS <= cols.end; cols.begin += TASK_COLS)
        sum_vectors(&c, cols.begin, TASK_VECTORS);
    for (; cols.begin < cols.end; cols.begin += LANES)
        sum_vectors(&c, cols.begin, 1);
}

static void bias_gradient(const Ops *ops, const char *name, Tensor dy, real_t *dbias, Accumulation accumulation)
{
    team_for(ops->team, dy.cols, TASK_COLS, sum_columns, &(ColumnArgs){dy, dbias, accumulation.first});
}

static void gain_gradient(const Ops *ops, const char *name, Tensor x, const real_t *inverse, Tensor dy, real_t *dgain,
                          Accumulation accumulation)
{
    team_for(ops->team, dy.cols, TASK_COLS, sum_columns, &(ColumnArgs){dy, dgain, accumulation.first, x, inverse});
}

void install_column_sums(Ops *ops)
{
    ops->bias_gradient = bias_gradient;
    ops->gain_gradient = gain_gradient;
}
