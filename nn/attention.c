#include "nn/attention.h"

#include "nn/golden.h"

static int head_width(const ModelSpec *spec)
{
    return spec->embed / spec->heads;
}

static double angle(const ModelSpec *spec, int position, int col)
{
    int width = head_width(spec), pair = spec->arch == ARCH_LLAMA ? col / 2 : col % (width / 2);
    return position * portable_pow(spec->arch == ARCH_LLAMA ? LLAMA_ROPE_BASE : PHI, -2.0 * pair / width);
}

static double cosine_entry(const void *spec, int position, int col)
{
    return portable_cos(angle(spec, position, col));
}

static double sine_entry(const void *context, int position, int col)
{
    const ModelSpec *spec = context;
    bool first_of_pair = spec->arch == ARCH_LLAMA ? col % 2 == 0 : col < head_width(spec) / 2;
    return (first_of_pair ? -1 : 1) * portable_sin(angle(spec, position, col));
}

Rotation rotation_create(const Builder *builder)
{
    const ModelSpec *spec = builder->spec;
    Rotation rotation = {.heads = spec->heads, .interleaved = spec->arch == ARCH_LLAMA};
    rotation.cos = arena_tensor(builder->arena, spec->context, head_width(spec) / 2 * 2);
    rotation.sin = arena_tensor(builder->arena, spec->context, head_width(spec) / 2 * 2);
    tensor_fill(builder->ops, rotation.cos, cosine_entry, spec);
    tensor_fill(builder->ops, rotation.sin, sine_entry, spec);
    return rotation;
}

SelfAttention attention_create(const Builder *builder, Rotation rotation)
{
    const ModelSpec *spec = builder->spec;
    double width = head_width(spec);
    SelfAttention layer = {
        .name = layer_name(builder, "attention"),
        .rounded_name = layer_name(builder, "attention.rounded"),
        .norm = norm_create(builder, "attention_norm", "gain"),
        .q = linear_create(builder, "q", NULL),
        .k = linear_create(builder, "k", NULL),
        .v = linear_create(builder, "v", NULL),
        .o = linear_create(builder, "o", NULL),
        .rotation = rotation,
        .scale = (real_t)(spec->arch == ARCH_LLAMA ? 1 / sqrt(width) : golden_scale(width)),
    };
    layer.queries = new_activation(builder, spec->embed);
    layer.keys = new_activation(builder, spec->embed);
    layer.values = new_activation(builder, spec->embed);
    layer.weights = new_activation(builder, attention_weight_cols(spec));
    layer.mixed = new_activation(builder, spec->embed);
    layer.out = new_activation(builder, spec->embed);
    return layer;
}

static Attention operands(const Pass *pass, const SelfAttention *layer)
{
    return (Attention){.span = pass->span,
                       .heads = layer->rotation.heads,
                       .scale = layer->scale,
                       .q = in_flight(pass, layer->queries),
                       .k = with_history(pass, layer->keys),
                       .v = with_history(pass, layer->values),
                       .out = in_flight(pass, layer->mixed),
                       .weights = in_flight(pass, layer->weights)};
}

static void rotate(const Pass *pass, const SelfAttention *layer, const Linear *source, Tensor x, bool backward)
{
    pass->ops->rotate(pass->ops, source->matrix->name, &layer->rotation, pass->span, in_flight(pass, x), backward);
}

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
    heads.weights = rounded_weights(ops, &pass->rounder, layer->name.text, &heads);
    ops->mix(ops, layer->name.text, &heads);
    linear(pass, &layer->o, layer->mixed, layer->out, (Epilogue){.add = x});
    return layer->out;
}

/* From d.mixed to d.q, d.k and d.v. Where the weights were rounded, v's gradient comes from the rounded ones, and those
 * of q and k from softmax's own. That takes two calls; the second drops its v gradient in d.normed, which is free. */
static void heads_backward(const Pass *pass, const SelfAttention *layer)
{
    const Ops *ops = pass->ops;
    const ActivationGradients *d = &pass->d;
    Attention heads = operands(pass, layer);
    AttentionGradient gradient = {pass->attention_grad, in_flight(pass, d->mixed), in_flight(pass, d->q),
                                  in_flight(pass, d->k), in_flight(pass, d->v)};
    if (rounds(&pass->rounder, ROUND_ATTENTION)) {
        Attention as_mixed = heads;
        as_mixed.weights = rounded_weights(ops, &pass->rounder, layer->name.text, &heads);
        ops->attention_backward(ops, layer->rounded_name.text, &as_mixed, &gradient);
        gradient.v = in_flight(pass, d->normed);
    }
    ops->attention_backward(ops, layer->name.text, &heads, &gradient);
}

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
