#include "nn/feed_forward.h"

FeedForward feed_forward_create(const Builder *builder)
{
    FeedForward layer = {.up = linear_create(builder, "up", "up_bias"),
                         .down = linear_create(builder, "down", "down_bias"),
                         .gated = builder->spec->arch == ARCH_LLAMA};
    if (layer.gated) {
        layer.name = layer_name(builder, "swiglu");
        layer.norm = norm_create(builder, "ffn_norm", "ffn_gain");
        layer.gate = linear_create(builder, "gate", NULL);
        layer.gates = new_activation(builder, builder->spec->hidden);
        layer.ups = new_activation(builder, builder->spec->hidden);
    } else {
        layer.up.sparse = SPARSE_DY;
        layer.down.sparse = SPARSE_X;
    }
    layer.hidden = new_activation(builder, builder->spec->hidden);
    layer.out = new_activation(builder, builder->spec->embed);
    return layer;
}

static void relu_forward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    linear(pass, &layer->up, x, layer->hidden, (Epilogue){.relu = true});
    linear(pass, &layer->down, layer->hidden, layer->out, (Epilogue){.add = x});
}

static void relu_backward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    const ActivationGradients *d = &pass->d;
    linear_backward(pass, &layer->down, layer->hidden, d->residual, d->hidden, (Epilogue){.gate = layer->hidden});
    linear_backward(pass, &layer->up, x, d->hidden, d->residual, (Epilogue){.add = d->residual});
}

static void gated_forward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    Tensor normed = norm(pass, &layer->norm, x);
    linear(pass, &layer->gate, normed, layer->gates, (Epilogue){0});
    linear(pass, &layer->up, normed, layer->ups, (Epilogue){0});
    pass->ops->swiglu(pass->ops, layer->name.text, in_flight(pass, layer->gates), in_flight(pass, layer->ups),
                      in_flight(pass, layer->hidden));
    linear(pass, &layer->down, layer->hidden, layer->out, (Epilogue){.add = x});
}

static void gated_backward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    const ActivationGradients *d = &pass->d;
    linear_backward(pass, &layer->down, layer->hidden, d->residual, d->hidden, (Epilogue){0});
    pass->ops->swiglu_backward(pass->ops, layer->name.text, in_flight(pass, layer->gates), in_flight(pass, layer->ups),
                               in_flight(pass, d->hidden));
    linear_backward(pass, &layer->gate, layer->norm.out, layer->gates, d->normed, (Epilogue){0});
    linear_backward(pass, &layer->up, layer->norm.out, layer->ups, d->normed, (Epilogue){.add = d->normed});
    norm_backward(pass, &layer->norm, x, d->residual);
}

Tensor feed_forward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    (layer->gated ? gated_forward : relu_forward)(pass, layer, x);
    return layer->out;
}

void feed_forward_backward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    (layer->gated ? gated_backward : relu_backward)(pass, layer, x);
}
