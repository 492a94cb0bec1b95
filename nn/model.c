#include "nn/model.h"

#include "base/memory.h"
#include "nn/rope.h"

/* With no backward pass, the blocks take turns in one piece of memory. Each writes its output after it last reads its
 * input, so those may be the same. */
static Arena take_shared_room(Builder builder, Rotation rotation, AttentionMemory memory)
{
    Arena *arena = builder.arena, measured = {0};
    builder.arena = &measured;
    builder.cache_arena = &(Arena){0};
    attention_create(&builder, rotation, memory);
    feed_forward_create(&builder);
    return (Arena){arena_take(arena, measured.used, 1)};
}

static void create_blocks(Model *model, Builder builder)
{
    Rotation rotation = rotation_create(&builder);
    model->attention_memory = attention_memory_create(&builder);
    bool trains = builder.parameters->trains;
    Arena shared = trains ? (Arena){0} : take_shared_room(builder, rotation, model->attention_memory);
    builder.cache_arena = builder.arena;
    for (builder.block = 0; builder.block < model->spec.blocks; builder.block++) {
        Block *block = &model->blocks[builder.block];
        Builder inner = builder;
        shared.used = 0;
        inner.arena = trains ? builder.arena : &shared;
        block->attention = attention_create(&inner, rotation, model->attention_memory);
        block->feed_forward = feed_forward_create(&inner);
        if (model->spec.vsa)
            block->vsa = vsa_create(&builder);
    }
}

Model model_create(Builder builder)
{
    const ModelSpec *spec = builder.spec;
    Model model = {.spec = *spec, .blocks = allocate((size_t)spec->blocks, sizeof(Block))};
    if (builder.parameters->int8)
        builder.short_lived = new_activation(&builder, builder.traits.gated ? block_width(spec) : spec->embed);
    create_blocks(&model, builder);
    builder.block = -1;
    model.embedding = embedding_create(&builder);
    if (spec->vsa)
        model.vsa = vsa_create(&builder);
    model.head = head_create(&builder);
    return model;
}

void model_destroy(Model *model)
{
    free(model->blocks);
}

/* An overlay began as a copy of the arena. What comes next must lie past the pieces of both. */
static void end_overlay(Arena *arena, Arena overlay)
{
    if (overlay.used > arena->used)
        *arena = overlay;
}

static RoundingRoom rounding_room(Arena *arena, size_t rows, int width, int context)
{
    Int8Rows by_rows = arena_int8_rows(arena, rows, width);
    return (RoundingRoom){by_rows, arena_int8_columns(arena, rows, width, token_blocks(context))};
}

/* Attention and the feed-forward layer take turns, so what only one of them uses lies over what only the other does. */
ActivationGradients activation_gradients_create(const Builder *builder, const Model *model)
{
    const ModelSpec *spec = builder->spec;
    size_t embed = (size_t)spec->embed, q_width = (size_t)builder->traits.q_width;
    size_t kv_width = (size_t)builder->traits.kv_width;
    ActivationGradients d = {.residual = new_activation(builder, embed)};
    Tensor normed = new_activation(builder, embed > q_width ? embed : q_width);
    d.normed = activation_within(normed, embed);
    d.unwanted = activation_within(normed, q_width);
    if (spec->tied)
        d.table = tensor_packed(arena_reals(builder->arena, (size_t)spec->vocab * embed), spec->vocab, spec->embed);

    Arena overlay = *builder->arena;
    d.hidden = arena_tensor(&overlay, builder->rows, (size_t)spec->hidden);
    d.mixed = new_activation(builder, q_width);
    d.q = new_head_activation(builder, q_width);
    d.k_sent = new_head_activation(builder, q_width);
    d.v_sent = new_activation(builder, q_width);
    d.k = kv_width < q_width ? new_head_activation(builder, kv_width) : d.k_sent;
    d.v = kv_width < q_width ? new_activation(builder, kv_width) : d.v_sent;
    d.attention_room = attention_backward_room_create(builder, model->attention_memory.strip_rows);
    end_overlay(builder->arena, overlay);

    if (builder->parameters->int8) {
        Tensor logits = model->head.logits;
        overlay = *builder->arena;
        d.rounded = rounding_room(builder->arena, builder->rows, block_width(spec), spec->context);
        d.rounded_in_head = rounding_room(&overlay, (size_t)logits.rows, piece_width(logits.cols), spec->context);
        end_overlay(builder->arena, overlay);
    }
    return d;
}

Rounder rounder_create(const Builder *builder, const Model *model, const Numerics *numerics)
{
    Rounder rounder = {builder->ops, numerics};
    if (rounds(&rounder, ROUND_LINEAR_INPUT))
        rounder.spare_input = new_activation(builder, (size_t)block_width(&model->spec));
    if (rounds(&rounder, ROUND_ATTENTION))
        rounder.spare_weights = attention_weights_create(builder, model->attention_memory.strip_rows);
    return rounder;
}

/*     x      = embedding(tokens)                               [N][E]: the residual stream
 *     x      = feed_forward(attention(x)) + the VSA offset     [N][E], for each block */
Tensor model_forward(const Pass *pass, const Model *model)
{
    Tensor x = embedding(pass, &model->embedding);
    if (model->spec.vsa)
        vsa_start(pass, &model->vsa);
    for (int i = 0; i < model->spec.blocks; i++) {
        const Block *block = &model->blocks[i];
        x = attention(pass, &block->attention, x);
        x = feed_forward(pass, &block->feed_forward, x);
        if (model->spec.vsa)
            vsa_step(pass, &block->vsa, i ? &block[-1].vsa : &model->vsa, x);
    }
    return x;
}

/* Returns the input of block i. */
static Tensor block_input(const Model *model, int i)
{
    return i ? model->blocks[i - 1].feed_forward.out : model->embedding.out;
}

/* Each layer, from the last to the first, turns the gradient of its output into that of its input, in d.residual. */
void model_backward(const Pass *pass, const Model *model)
{
    for (int i = model->spec.blocks - 1; i >= 0; i--) {
        const Block *block = &model->blocks[i];
        feed_forward_backward(pass, &block->feed_forward, block->attention.out);
        attention_backward(pass, &block->attention, block_input(model, i));
    }
    embedding_backward(pass, &model->embedding);
}
