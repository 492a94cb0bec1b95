#include "nn/rope.h"

#include "base/math/portable_math.h"

/* RoPE's angle at a position, for the pair that a head's column belongs to. */
static double angle(const ModelTraits *traits, int position, int col)
{
    int pair = traits->rope_interleaved ? col / 2 : col % (traits->head_width / 2);
    return position * portable_pow(traits->rope_base, -2.0 * pair / traits->head_width);
}

static double cosine_entry(const void *traits, int position, int col)
{
    return portable_cos(angle(traits, position, col));
}

/* A pair (a, b) becomes (a cos - b sin, b cos + a sin), so the table holds -sin in the pair's first column. */
static double sine_entry(const void *context, int position, int col)
{
    const ModelTraits *traits = context;
    bool first_of_pair = traits->rope_interleaved ? col % 2 == 0 : col < traits->head_width / 2;
    return (first_of_pair ? -1 : 1) * portable_sin(angle(traits, position, col));
}

Rotation rotation_create(const Builder *builder)
{
    const ModelTraits *traits = &builder->traits;
    int cols = traits->head_width / 2 * 2; /* an odd last column has no partner, and is not rotated */
    Rotation rotation = {.heads = builder->spec->heads, .interleaved = traits->rope_interleaved};
    rotation.cos = arena_tensor(builder->arena, builder->spec->context, cols);
    rotation.sin = arena_tensor(builder->arena, builder->spec->context, cols);
    tensor_fill(builder->ops, rotation.cos, cosine_entry, traits);
    tensor_fill(builder->ops, rotation.sin, sine_entry, traits);
    return rotation;
}
