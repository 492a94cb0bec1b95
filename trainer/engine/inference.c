/* The forward pass alone: held-out losses and logits. */
#include "kernels/plain/sums.h"
#include "trainer/engine/instance.h"

static void download_widened(const Ops *ops, double *to, const real_t *from, size_t count)
{
    enum { PIECE = 4096 };
    real_t values[PIECE];
    for (size_t done = 0; done < count; done += PIECE) {
        size_t piece = count - done < PIECE ? count - done : PIECE;
        ops->download(ops, values, from + done, piece * sizeof *values);
        for (size_t i = 0; i < piece; i++)
            to[done + i] = (double)values[i];
    }
}

static Tensor forward(Instance *instance, Span span)
{
    Pass pass = {
        .ops = &instance->ops, .span = span, .rounder = instance->rounder, .values = instance->parameters.values};
    return model_forward(&pass, &instance->model);
}

/* Ranks take whole slices, since on some back ends a slice's size changes last bits. */
static bool evaluate(Engine *engine, const Token *windows, int count, int context, double *losses, Error *error)
{
    Instance *instance = instance_of(engine);
    const Ops *ops = &instance->ops;
    Partition partition = ranks_partition(engine->ranks, count, context * sizeof *losses, instance->micro_batch);
    RankPiece own = partition_piece(partition, ranks_own(engine->ranks));
    for (int first = (int)own.first; first < (int)(own.first + own.count); first += instance->micro_batch) {
        Span span = {instance->windows, min_int(instance->micro_batch, count - first), 0, context};
        size_t tokens = (size_t)span.windows * (context + 1);
        ops->upload(ops, instance->windows, windows + (size_t)first * (context + 1), tokens * sizeof *windows);
        ops->cross_entropy(ops, "loss", span, (LossScope){0}, forward(instance, span), instance->losses);
        download_widened(ops, losses + (size_t)first * context, instance->losses, (size_t)span.windows * context);
    }
    ranks_gather(engine->ranks, partition, losses);
    return ops->check(ops, error);
}

static double mean(Engine *engine, const double *values, size_t count, size_t stride)
{
    LongSum sum = {0};
    for (size_t i = 0; i < count; i++)
        long_add(&sum, (real_t)values[i * stride], 1);
    return (double)(long_total(sum) / (real_t)count);
}

static bool logits(Engine *engine, const Token *window, int first, int length, double *out, Error *error)
{
    Instance *instance = instance_of(engine);
    instance->ops.upload(&instance->ops, instance->windows, window, (size_t)length * sizeof *window);
    Tensor rows = forward(instance, (Span){instance->windows, 1, first, length});
    for (int row = 0; row < rows.rows; row++)
        download_widened(&instance->ops, out + (size_t)row * rows.cols, tensor_row(rows, row), (size_t)rows.cols);
    return instance->ops.check(&instance->ops, error);
}

void install_inference(Engine *engine)
{
    engine->evaluate = evaluate;
    engine->mean = mean;
    engine->logits = logits;
}
