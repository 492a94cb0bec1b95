/* The token embedding and its gradient. */
#include <string.h>

#include "kernels/plain/plain.h"

/* out [tokens][cols] = table[token] + positions[position], where table is [vocab][cols] and positions is optional. */
static void embed(const Ops *ops, const char *name, Span span, Tensor table, Tensor positions, Tensor out)
{
#pragma omp parallel for
    for (int row = 0; row < out.rows; row++) {
        real_t *y = tensor_row(out, row);
        memcpy(y, tensor_row(table, *span_token(span, row)), (size_t)out.cols * sizeof *y);
        if (!positions.data)
            continue;
        const real_t *position = tensor_row(positions, span_position(span, row));
        for (int i = 0; i < out.cols; i++)
            y[i] += position[i];
    }
}

/* dtable[token] += dy[row], for each row's token. The vocabulary is divided among the threads by token % threads, so
 * one thread adds all of a token's terms, in the batch's order. */
static void embed_gradient(const Ops *ops, const char *name, Span span, Tensor dy, Tensor dtable,
                           Accumulation accumulation)
{
#pragma omp parallel for
    for (int part = 0; part < ops->threads; part++) {
        for (int token = part; accumulation.first && token < dtable.rows; token += ops->threads)
            memset(tensor_row(dtable, token), 0, (size_t)dtable.cols * sizeof(real_t));
        for (int row = 0; row < dy.rows; row++) {
            int token = *span_token(span, row);
            if (token % ops->threads != part)
                continue;
            for (int i = 0; i < dy.cols; i++)
                tensor_row(dtable, token)[i] += tensor_row(dy, row)[i];
        }
    }
}

void install_embedding(Ops *ops)
{
    ops->embed = embed;
    ops->embed_gradient = embed_gradient;
}
