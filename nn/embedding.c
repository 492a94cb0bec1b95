#include "nn/embedding.h"

#include "nn/golden.h"

static double position_entry(const void *context, int position, int col)
{
    const ModelSpec *spec = context;
    int pair = col / 2;
    double angle = position * portable_pow(PHI, -2.0 * pair / spec->embed) * (3 / PORTABLE_PI);
    return col % 2 == 0 ? portable_sin(angle) : portable_cos(angle);
}

Embedding embedding_create(const Builder *builder)
{
    const ModelSpec *spec = builder->spec;
    Embedding layer = {.table = find_param(builder, "embedding"), .out = new_activation(builder, spec->embed)};
    if (spec->arch == ARCH_HSLM) {
        layer.positions = arena_tensor(builder->arena, spec->context, spec->embed);
        tensor_fill(builder->ops, layer.positions, position_entry, spec);
    }
    return layer;
}

Tensor embedding(const Pass *pass, const Embedding *layer)
{
    pass->ops->embed(pass->ops, layer->table->name, pass->span, param_matrix(pass->values, layer->table),
                     layer->positions, in_flight(pass, layer->out));
    return layer->out;
}

void embedding_backward(const Pass *pass, const Embedding *layer)
{
    pass->ops->embed_gradient(pass->ops, layer->table->name, pass->span, in_flight(pass, pass->d.residual),
                              param_matrix(pass->gradient, layer->table), pass->accumulation);
}
