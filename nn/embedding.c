#include "nn/embedding.h"

#include "base/math/portable_math.h"

static double position_entry(const void *context, int position, int col)
{
    const Builder *builder = context;
    int pair = col / 2;
    double frequency = portable_pow(builder->traits.position_base, -2.0 * pair / builder->spec->embed);
    double angle = position * frequency * (3 / PORTABLE_PI);
    return col % 2 == 0 ? portable_sin(angle) : portable_cos(angle);
}

Embedding embedding_create(const Builder *builder)
{
    const ModelSpec *spec = builder->spec;
    Embedding layer = {.table = find_param(builder, "embedding"), .out = new_activation(builder, spec->embed)};
    if (builder->traits.position_base > 0) {
        layer.positions = arena_tensor(builder->arena, spec->context, spec->embed);
        tensor_fill(builder->ops, layer.positions, position_entry, builder);
    }
    return layer;
}

/*     out[n] = table[token n] + positions[position n]      out [N][E], table [V][E], positions [T][E] */
Tensor embedding(const Pass *pass, const Embedding *layer)
{
    pass->ops->embed(pass->ops, layer->table->name, pass->span, param_matrix(pass->values, layer->table),
                     layer->positions, in_flight(pass, layer->out));
    return layer->out;
}

/*     dtable[token n] += dout[n]                           dout [N][E], dtable [V][E] */
void embedding_backward(const Pass *pass, const Embedding *layer)
{
    pass->ops->embed_gradient(pass->ops, layer->table->name, pass->span, in_flight(pass, pass->d.residual),
                              param_matrix(pass->gradient, layer->table), pass->accumulation);
}
