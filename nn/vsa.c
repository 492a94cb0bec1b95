#include "nn/vsa.h"

/* The table is a fixed hash of each trit's index, and does not depend on the seed. */
static void fill_table(const Ops *ops, int8_t *table, int vocab)
{
    static const int8_t trit_of_residue[] = {1, -1, 0};
    for (uint64_t first = 0; first < (uint64_t)vocab * VSA_TRITS; first += VSA_TRITS) {
        int8_t trits[VSA_TRITS];
        for (int j = 0; j < VSA_TRITS; j++)
            trits[j] = trit_of_residue[((first + j + 1) * 2654435761u % 1000003 + 7) * 48271 % 2147483647 % 3];
        ops->upload(ops, table + first, trits, sizeof trits);
    }
}

VsaStage vsa_create(const Builder *builder)
{
    VsaStage stage = {layer_name(builder, "vsa"), arena_take(builder->arena, builder->rows, VSA_TRITS)};
    if (builder->block < 0)
        stage.table = arena_take(builder->arena, builder->spec->vocab, VSA_TRITS);
    if (stage.table)
        fill_table(builder->ops, stage.table, builder->spec->vocab);
    return stage;
}

/*     vectors[n] = table[token n], rotated right by position n     [N][VSA_TRITS] */
void vsa_start(const Pass *pass, const VsaStage *stage)
{
    pass->ops->vsa_start(pass->ops, stage->name.text, pass->span, stage->table, stage->vectors);
}

/* With u = before->vectors, for each position p of a window:
 *
 *     vectors[p] = sign(Σ weight(p, s) · u[s]) over s ≤ p          [N][VSA_TRITS]; the weight grows with similarity
 *     x[p]      += 0.1 · vectors[p], mean-pooled to E values       [N][E]; only if u[p] is similar to an earlier u */
void vsa_step(const Pass *pass, const VsaStage *stage, const VsaStage *before, Tensor x)
{
    pass->ops->vsa_step(pass->ops, stage->name.text, pass->span, before->vectors, stage->vectors, in_flight(pass, x));
}
