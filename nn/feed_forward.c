#include "nn/feed_forward.h"

FeedForward feed_forward_create(const Builder *builder)
{
    FeedForward layer = {.down = linear_create(builder, "down", "down_bias"), .gated = builder->traits.gated};
    if (layer.gated) {
        layer.name = layer_name(builder, "swiglu");
        layer.norm = norm_create(builder, "ffn_norm", "ffn_gain");
        layer.gate = linear_create(builder, "gate", NULL);
        layer.up = linear_create_after(builder, "up", &layer.gate);
        layer.gates = new_activation(builder, builder->spec->hidden);
        layer.ups = new_activation(builder, builder->spec->hidden);
        layer.hidden = new_short_lived(builder, builder->spec->hidden);
    } else {
        layer.up = linear_create(builder, "up", "up_bias");
        layer.hidden = new_activation(builder, builder->spec->hidden);
        /* ReLU leaves many zeros in `hidden` and in its gradient, which the weight gradients can skip. */
        layer.up.sparse = SPARSE_DY;
        layer.down.sparse = SPARSE_X;
    }
    layer.out = new_activation(builder, builder->spec->embed);
    return layer;
}

/* ReLU:    hidden = relu(x up + up_bias)               x [N][E], up [E][H], hidden [N][H]
 *
 * SwiGLU:  normed = norm(x)                            [N][E]
 *          gates  = normed gate                        [N][H]; gate [E][H]
 *          ups    = normed up                          [N][H]
 *          hidden = silu(gates) · ups                  [N][H]
 *
 * Both:    out    = x + hidden down + down_bias        [N][E]; down [H][E]. The bias is optional */
Tensor feed_forward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    if (layer->gated) {
        Tensor normed = norm(pass, &layer->norm, x);
        linear(pass, &layer->gate, normed, layer->gates, (Epilogue){0});
        linear(pass, &layer->up, normed, layer->ups, (Epilogue){0});
        pass->ops->swiglu(pass->ops, layer->name.text, in_flight(pass, layer->gates), in_flight(pass, layer->ups),
                          in_flight(pass, layer->hidden));
    } else {
        linear(pass, &layer->up, x, layer->hidden, (Epilogue){.relu = true});
    }
    linear(pass, &layer->down, layer->hidden, layer->out, (Epilogue){.add = x});
    return layer->out;
}

/* ReLU:    dhidden = dout downᵀ, or 0 where hidden is 0    [N][H]
 *          dx      = dout + dhidden upᵀ                    [N][E]
 *
 * SwiGLU:  dhidden = dout downᵀ                            [N][H]
 *          dgates  = dhidden · ups · silu′(gates)          [N][H], written over gates
 *          dups    = dhidden · silu(gates)                 [N][H], written over ups
 *          dnormed = dgates gateᵀ + dups upᵀ               [N][E]
 *          dx      = dout + norm_backward(dnormed)         [N][E] */
void feed_forward_backward(const Pass *pass, const FeedForward *layer, Tensor x)
{
    const ActivationGradients *d = &pass->d;
    if (!layer->gated) {
        linear_backward(pass, &layer->down, layer->hidden, d->residual, d->hidden, (Epilogue){.gate = layer->hidden});
        linear_backward(pass, &layer->up, x, d->hidden, d->residual, (Epilogue){.add = d->residual});
        return;
    }
    linear_backward(pass, &layer->down, layer->hidden, d->residual, d->hidden, (Epilogue){0});
    pass->ops->swiglu_backward(pass->ops, layer->name.text, in_flight(pass, layer->gates), in_flight(pass, layer->ups),
                               in_flight(pass, d->hidden));
    linear_backward(pass, &layer->gate, layer->norm.out, layer->gates, d->normed, (Epilogue){0});
    linear_backward(pass, &layer->up, layer->norm.out, layer->ups, d->normed, (Epilogue){.add = d->normed});
    norm_backward(pass, &layer->norm, x, d->residual);
}
