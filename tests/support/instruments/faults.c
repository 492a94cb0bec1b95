/* Faults that pass any test with a tolerance, each in one op of one layer. They replace the back end's own
 * ops, behind the wrappers, so that an observer sees their results. Built per precision. */
#include "tests/support/instruments/faults.h"

#include <stdatomic.h>
#include <string.h>

#include "trainer/engine/instance.h"

static Ops sound;

/* The tensor is real_t in the config and in the file, but has been through a float. */
static void narrowing_linear(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor y,
                             Epilogue epilogue)
{
    BACKEND_OP(&sound, linear)(ops, name, weights, x, y, epilogue);
    if (strcmp(name, "blocks.0.up") != 0)
        return;
    for (int row = 0; row < y.rows; row++)
        for (int col = 0; col < y.cols; col++)
            tensor_row(y, row)[col] = (real_t)(float)tensor_row(y, row)[col];
}

/* Adds every row, but starts at row `first` and wraps around. */
static void bias_gradient_from(int first, const Ops *ops, const char *name, Tensor dy, real_t *dbias,
                               Accumulation accumulation)
{
    if (strcmp(name, "blocks.0.down_bias") != 0) {
        BACKEND_OP(&sound, bias_gradient)(ops, name, dy, dbias, accumulation);
        return;
    }
    for (int i = 0; i < dy.rows; i++)
        BACKEND_OP(&sound, bias_gradient)
    (ops, name, tensor_rows(dy, (first + i) % dy.rows, 1), dbias,
     (Accumulation){accumulation.first && i == 0, accumulation.last, 1});
}

/* A shared counter hands out the work, so the order depends on what took a ticket before. */
static void ticketed_bias_gradient(const Ops *ops, const char *name, Tensor dy, real_t *dbias,
                                   Accumulation accumulation)
{
    static atomic_int tickets;
    bias_gradient_from(atomic_fetch_add(&tickets, 1), ops, name, dy, dbias, accumulation);
}

static void thread_bound_bias_gradient(const Ops *ops, const char *name, Tensor dy, real_t *dbias,
                                       Accumulation accumulation)
{
    bias_gradient_from(dy.rows / ops->threads, ops, name, dy, dbias, accumulation);
}

/* Makes this process's weights drift from the others', as they would on a machine whose library rounds differently. */
static void repeated_descend(const Ops *ops, const char *name, const Update *update)
{
    BACKEND_OP(&sound, descend)(ops, name, update);
    if (strcmp(name, "blocks.0.gain") == 0)
        BACKEND_OP(&sound, descend)(ops, name, update);
}

bool BY_PRECISION(plant_fault_f32, plant_fault_f64)(Engine *engine, const char *fault)
{
    Ops *ops = &instance_of(engine)->ops;
    sound = *ops;
    if (strcmp(fault, "narrow_tensor") == 0)
        ops->backend.linear = (AnyOp *)narrowing_linear;
    else if (strcmp(fault, "atomic_counter") == 0)
        ops->backend.bias_gradient = (AnyOp *)ticketed_bias_gradient;
    else if (strcmp(fault, "thread_count") == 0)
        ops->backend.bias_gradient = (AnyOp *)thread_bound_bias_gradient;
    else if (strcmp(fault, "other_update") == 0)
        ops->backend.descend = (AnyOp *)repeated_descend;
    else
        return false;
    return true;
}
