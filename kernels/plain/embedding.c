/* The token embedding and its gradient. */
#include <string.h>

#include "kernels/plain/plain.h"

typedef struct {
    Span span;
    Tensor table, positions, out;
} EmbedArgs;

/* out [tokens][cols] = table[token] + positions[position], where table is [vocab][cols] and positions is optional. */
static void embed_rows(const void *args, Range rows)
{
    EmbedArgs e = *(const EmbedArgs *)args;
    for (int row = rows.begin; row < rows.end; row++) {
        real_t *y = tensor_row(e.out, row);
        memcpy(y, tensor_row(e.table, *span_token(e.span, row)), (size_t)e.out.cols * sizeof *y);
        if (!e.positions.data)
            continue;
        const real_t *position = tensor_row(e.positions, span_position(e.span, row));
        for (int i = 0; i < e.out.cols; i++)
            y[i] += position[i];
    }
}

static void embed(const Ops *ops, const char *name, Span span, Tensor table, Tensor positions, Tensor out)
{
    team_for(ops->team, out.rows, TASK_ROWS, embed_rows, &(EmbedArgs){span, table, positions, out});
}

typedef struct {
    Span span;
    Tensor dy, dtable;
    bool from_zero;
} EmbedGradientArgs;

/* dtable[token] += dy[row], for each row whose token is among `ids`. So one thread adds all of a token's terms, in the
 * batch's order. */
static void gather_gradients(const void *args, Range ids)
{
    EmbedGradientArgs e = *(const EmbedGradientArgs *)args;
    for (int token = ids.begin; e.from_zero && token < ids.end; token++)
        memset(tensor_row(e.dtable, token), 0, (size_t)e.dtable.cols * sizeof(real_t));
    for (int row = 0; row < e.dy.rows; row++) {
        int token = *span_token(e.span, row);
        if (token < ids.begin || token >= ids.end)
            continue;
        for (int i = 0; i < e.dy.cols; i++)
            tensor_row(e.dtable, token)[i] += tensor_row(e.dy, row)[i];
    }
}

/* Every task reads all the tokens, so there are only a few for each thread. */
static void embed_gradient(const Ops *ops, const char *name, Span span, Tensor dy, Tensor dtable,
                           Accumulation accumulation)
{
    team_for(ops->team, dtable.rows, divide_up(dtable.rows, 4 * ops->threads), gather_gradients,
             &(EmbedGradientArgs){span, dy, dtable, accumulation.first});
}

void install_embedding(Ops *ops)
{
    ops->embed = embed;
    ops->embed_gradient = embed_gradient;
}
