/* The VSA stream: a vector of VSA_TRITS trits for each position, with no gradient. docs/model.md defines it. u and next
 * are [windows · length][VSA_TRITS]. */
#include <string.h>

#include "kernels/plain/plain.h"

typedef struct {
    Span span;
    const int8_t *table;
    int8_t *u;
} StartArgs;

/* u[p] is the row of table [vocab][VSA_TRITS] for the token at position p, rotated right by p. */
static void start_rows(const void *args, Range rows)
{
    const StartArgs *v = args;
    for (int row = rows.begin; row < rows.end; row++) {
        const int8_t *from = v->table + (size_t)*span_token(v->span, row) * VSA_TRITS;
        int8_t *to = v->u + (size_t)(v->span.first + row) * VSA_TRITS;
        size_t shift = (size_t)span_position(v->span, row) % VSA_TRITS;
        memcpy(to + shift, from, VSA_TRITS - shift);
        memcpy(to, from + VSA_TRITS - shift, shift);
    }
}

static void vsa_start(const Ops *ops, const char *name, Span span, const int8_t *table, int8_t *u)
{
    team_for(ops->team, span.windows * span_queries(span), TASK_ROWS, start_rows, &(StartArgs){span, table, u});
}

static int dot(const int8_t *a, const int8_t *b)
{
    int sum = 0;
    for (int j = 0; j < VSA_TRITS; j++)
        sum += a[j] * b[j];
    return sum;
}

/* out = sign(Σ weight · window[s]) over s ≤ position, where a vector's weight grows with its similarity to
 * window[position]. Returns whether the gate fires. */
static bool bundle(const int8_t *window, int position, int8_t *out)
{
    const int8_t *own = window + (size_t)position * VSA_TRITS;
    int votes[VSA_TRITS] = {0};
    bool fires = false;
    for (int s = 0; s <= position; s++) {
        const int8_t *other = window + (size_t)s * VSA_TRITS;
        double similarity = vsa_similarity(dot(own, other), sqrt(dot(own, own)), sqrt(dot(other, other)));
        fires |= vsa_fires(similarity, position, s);
        for (int j = 0; j < VSA_TRITS; j++)
            votes[j] += vsa_weight(similarity) * other[j];
    }
    for (int j = 0; j < VSA_TRITS; j++)
        out[j] = (int8_t)((votes[j] > 0) - (votes[j] < 0));
    return fires;
}

/* next[p] is the bundle of u up to p. Where the gate fires, column i of x [tokens][cols] gains 0.1 times the mean of
 * group i of next[p]. */
static void step_rows(const void *args, Range rows)
{
    VsaArgs v = *(const VsaArgs *)args;
    int group = VSA_TRITS / v.x.cols;
    for (int row = rows.begin; row < rows.end; row++) {
        int position = span_position(v.span, row);
        int8_t *out = v.next + (size_t)(v.span.first + row) * VSA_TRITS;
        if (!bundle(v.u + (size_t)(v.span.first + row - position) * VSA_TRITS, position, out))
            continue;
        for (int i = 0; i < v.x.cols; i++) {
            int sum = 0;
            for (int j = 0; j < group; j++)
                sum += out[i * group + j];
            tensor_row(v.x, row)[i] += vsa_offset(sum, group);
        }
    }
}

static void vsa_step(const Ops *ops, const char *name, Span span, const int8_t *u, int8_t *next, Tensor x)
{
    team_for(ops->team, x.rows, TASK_ROWS, step_rows, &(VsaArgs){ops, span, u, next, x});
}

void install_vsa(Ops *ops)
{
    ops->vsa_start = vsa_start;
    ops->vsa_step = vsa_step;
}
