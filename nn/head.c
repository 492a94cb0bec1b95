#include "nn/head.h"

/* A wide sum is rounded after each whole window, so a strip cannot cut it. A GPU would be idle with so few rows. */
static bool takes_strips(const Builder *builder)
{
    enum { LOGITS_MAX = 1 << 24 };
    bool wide_sums = sizeof(real_t) == sizeof(float) && builder->ops->sums[SUMS_PRODUCT] == SUM_F64;
    return builder->ops->team && builder->rows > HEAD_STRIP_ROWS &&
           builder->rows * (size_t)builder->spec->vocab > LOGITS_MAX && !(wide_sums && builder->parameters->trains);
}

OutputHead head_create(const Builder *builder)
{
    OutputHead head = {norm_create(builder, "head_norm", "head_gain"), .in_strips = takes_strips(builder)};
    head.linear = builder->spec->tied ? linear_create_tied(builder, "head", "embedding")
                                      : linear_create(builder, "head", "head_bias");
    head.linear.weights->scale = (real_t)builder->traits.head_scale;
    head.linear.dithers = true;
    head.logits =
        arena_tensor(builder->arena, head.in_strips ? HEAD_STRIP_ROWS : builder->rows, (size_t)builder->spec->vocab);
    return head;
}

/* Returns a pass for a linear layer, which reads only how many rows are in flight: here `count`, from row 0 of the
 * tensors that it is given. `first` is their place in the micro-batch. */
static Pass pass_over(const Pass *pass, int first, int count)
{
    Pass part = *pass;
    part.span = (Span){pass->span.tokens, 1, 0, count};
    part.rounder.first_row += first;
    return part;
}

/*     logits = head_scale · normed head + head_bias            [N][V]; head [E][V], or the embedding's transpose */
static Tensor compute_logits(const Pass *pass, const OutputHead *head, Tensor normed)
{
    linear(pass, &head->linear, normed, head->logits, (Epilogue){0});
    Tensor logits = in_flight(pass, head->logits);
    round_in_place(&pass->rounder, ROUND_LOGITS, head->linear.name.text, logits);
    return logits;
}

Tensor head_logits(const Pass *pass, const OutputHead *head, Tensor x)
{
    Tensor normed = in_flight(pass, norm(pass, &head->norm, x));
    Pass part = pass_over(pass, 0, normed.rows);
    return compute_logits(&part, head, normed);
}

/* A strip is whole windows, or a piece of one. */
static Span span_of_rows(const Token *tokens, int length, Range rows)
{
    int count = rows.end - rows.begin, first = rows.begin % length;
    return (Span){tokens + (size_t)(rows.begin / length) * (length + 1), max_int(1, count / length), first,
                  min_int(first + count, length)};
}

/*     dnormed = head_scale · dlogits headᵀ                     dlogits [N][V], dnormed [N][E]
 *     dx      = norm_backward(dnormed)                         [N][E] */
void head_loss(const Pass *pass, const OutputHead *head, Tensor x, const Token *targets, LossScope scope,
               real_t *losses)
{
    Tensor normed = in_flight(pass, norm(pass, &head->norm, x));
    RowBlocks strips = head->in_strips ? token_blocks(pass->span.length) : (RowBlocks){normed.rows, normed.rows};
    for (int i = 0, count = block_count(strips, normed.rows); i < count; i++) {
        Range rows = {block_start(strips, normed.rows, i), block_start(strips, normed.rows, i + 1)};
        Tensor input = tensor_rows(normed, rows.begin, rows.end - rows.begin);
        Pass part = pass_over(pass, rows.begin, input.rows);
        ops_start_strip(pass->ops, i + 1);
        part.d.rounded = pass->d.rounded_in_head;
        part.accumulation =
            (Accumulation){pass->accumulation.first && i == 0, pass->accumulation.last && i == count - 1,
                           min_int(pass->span.length, input.rows)};
        pass->ops->cross_entropy(pass->ops, "loss", span_of_rows(targets, pass->span.length, rows), scope,
                                 compute_logits(&part, head, input), losses + rows.begin);
        if (scope.weight != 0)
            linear_backward(&part, &head->linear, input, head->logits,
                            tensor_rows(pass->d.normed, rows.begin, input.rows), (Epilogue){0});
    }
    if (scope.weight != 0)
        norm_backward(pass, &head->norm, x, (Tensor){0});
}
