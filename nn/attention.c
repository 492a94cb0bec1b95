#include "nn/attention.h"

SelfAttention attention_create(const Builder *builder, Rotation rotation)
{
    const ModelSpec *spec = builder->spec;
    return (SelfAttention){
        .name = layer_name(builder, "attention"),
        .rounded_name = layer_name(builder, "attention.rounded"),
        .norm = norm_create(builder, "attention_norm", "gain"),
        .q = linear_create(builder, "q", NULL),
        .k = linear_create(builder, "k", NULL),
        .v = linear_create(builder, "v", NULL),
        .o = linear_create(builder, "o", NULL),
        .rotation = rotation,
        .scale = (real_t)builder->traits.attention_scale,
        .queries = new_activation(builder, spec->embed),
        .keys = new_activation(builder, spec->embed),
        .values = new_activation(builder, spec->embed),
        .weights = new_activation(builder, attention_weight_cols(spec)),
        .mixed = new_activation(builder, spec->embed),
        .out = new_activation(builder, spec->embed),
    };
}

static Attention operands(const Pass *pass, const SelfAttention *layer)
{
    int key_rows = pass->span.windows * pass->span.length; /* when sampling, these include the cached rows */
    return (Attention){.span = pass->span,
                       .heads = layer->rotation.heads,
                       .scale = layer->scale,
                       .q = in_flight(pass, layer->queries),
                       .k = tensor_rows(layer->keys, 0, key_rows),
                       .v = tensor_rows(layer->values, 0, key_rows),
                       .out = in_flight(pass, layer->mixed),
                       .weights = in_flight(pass, layer->weights)};
}

/* Applies RoPE to x in place, or its inverse if `backward`. Traces name the call after the layer that made x. */
static void rotate(const Pass *pass, const SelfAttention *layer, const Linear *source, Tensor x, bool backward)
{
    pass->ops->rotate(pass->ops, source->matrix->name, &layer->rotation, pass->span, in_flight(pass, x), backward);
}

/*     normed  = norm(x)                                [N][E]
 *     queries = rope(normed q)                         [N][E]; q, k, v and o are [E][E]
 *     keys    = rope(normed k)                         [N][E]
 *     values  = normed v                               [N][E]
 *
 * Then for each window and head, on the head's D columns, with each position seeing itself and those before it:
 *
 *     weights = softmax(scale · queries keysᵀ)         [T][T]; together [N][heads × T]
 *     mixed   = weights values                         [T][D]; together [N][E]
 *
 *     out     = x + mixed o                            [N][E]
 *
 * When sampling, `keys` and `values` still hold the rows of earlier positions: they are the KV cache. */
Tensor attention(const Pass *pass, const SelfAttention *layer, Tensor x)
{
    const Ops *ops = pass->ops;
    Tensor normed = norm(pass, &layer->norm, x);
    linear(pass, &layer->q, normed, layer->queries, (Epilogue){0});
    rotate(pass, layer, &layer->q, layer->queries, false);
    linear(pass, &layer->k, normed, layer->keys, (Epilogue){0});
    rotate(pass, layer, &layer->k, layer->keys, false);
    linear(pass, &layer->v, normed, layer->values, (Epilogue){0});

    Attention heads = operands(pass, layer);
    ops->scores(ops, layer->name.text, &heads);
    ops->softmax(ops, layer->name.text, &heads);
    heads.weights = rounded_weights(&pass->rounder, layer->name.text, &heads);
    ops->mix(ops, layer->name.text, &heads);
    linear(pass, &layer->o, layer->mixed, layer->out, (Epilogue){.add = x});
    return layer->out;
}

/* For each window and head:
 *
 *     dvalues  = weightsᵀ dmixed                                           [T][D]
 *     dweights = dmixed valuesᵀ                                            [T][T]
 *     dscores  = scale · weights · (dweights - rowsum(weights · dweights)) [T][T]
 *     dqueries = dscores keys                                              [T][D]
 *     dkeys    = dscoresᵀ queries                                          [T][D]
 *
 * With ATTENTION_GRAD_CACHED, dkeys and dvalues take only the diagonals of dscores and weights.
 *
 * If the weights were rounded, dvalues must come from the rounded ones, and dqueries and dkeys from the softmax's own.
 * That takes two calls. The second writes its unwanted dvalues to d.normed, which is not yet in use. */
static void heads_backward(const Pass *pass, const SelfAttention *layer)
{
    const Ops *ops = pass->ops;
    const ActivationGradients *d = &pass->d;
    Attention heads = operands(pass, layer);
    AttentionGradient gradient = {pass->attention_grad, in_flight(pass, d->mixed), in_flight(pass, d->q),
                                  in_flight(pass, d->k), in_flight(pass, d->v)};
    if (rounds(&pass->rounder, ROUND_ATTENTION)) {
        Attention as_mixed = heads;
        as_mixed.weights = rounded_weights(&pass->rounder, layer->name.text, &heads);
        ops->attention_backward(ops, layer->rounded_name.text, &as_mixed, &gradient);
        gradient.v = in_flight(pass, d->normed);
    }
    ops->attention_backward(ops, layer->name.text, &heads, &gradient);
}

/*     dmixed  = dout oᵀ                                                    [N][E]
 *     dqueries, dkeys, dvalues: see heads_backward                         [N][E] each, in d.q, d.k and d.v
 *     dnormed = rope⁻¹(dqueries) qᵀ + rope⁻¹(dkeys) kᵀ + dvalues vᵀ        [N][E]
 *     dx      = dout + norm_backward(dnormed)                              [N][E] */
void attention_backward(const Pass *pass, const SelfAttention *layer, Tensor x)
{
    const ActivationGradients *d = &pass->d;
    linear_backward(pass, &layer->o, layer->mixed, d->residual, d->mixed, (Epilogue){0});
    heads_backward(pass, layer);
    rotate(pass, layer, &layer->q, d->q, true);
    rotate(pass, layer, &layer->k, d->k, true);

    linear_backward(pass, &layer->q, layer->norm.out, d->q, d->normed, (Epilogue){0});
    linear_backward(pass, &layer->k, layer->norm.out, d->k, d->normed, (Epilogue){.add = d->normed});
    linear_backward(pass, &layer->v, layer->norm.out, d->v, d->normed, (Epilogue){.add = d->normed});
    norm_backward(pass, &layer->norm, x, d->residual);
}
