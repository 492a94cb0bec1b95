#include "trainer/infer/sampler.h"

#include <stdlib.h>

#include "base/math/portable_math.h"
#include "base/math/random.h"
#include "base/memory.h"

typedef struct {
    double logit;
    double mass; /* the unnormalized probability of this token and all likelier ones together */
    int token;
} Candidate;

struct Sampler {
    Sampling sampling;
    uint64_t stream; /* the state of an xorshift64 generator, which must not be 0 */
    int vocab;
    Candidate candidates[]; /* [vocab] */
};

Sampler *sampler_create(Sampling sampling, int vocab)
{
    Sampler *sampler = allocate(1, sizeof *sampler + (size_t)vocab * sizeof(Candidate));
    uint64_t stream = random_mix(sampling.seed);
    *sampler = (Sampler){sampling, stream ? stream : 1, vocab};
    return sampler;
}

/* The lower id wins a tie, so that the result does not depend on how qsort orders equal items. */
static int likeliest_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->logit != b->logit)
        return a->logit > b->logit ? -1 : 1;
    return a->token - b->token;
}

/* Returns the first candidate whose mass is at least `share` times the mass of `last`. */
static const Candidate *first_reaching(const Candidate *candidates, const Candidate *last, double share)
{
    while (candidates->mass < share * last->mass)
        candidates++;
    return candidates;
}

Token sampler_draw(Sampler *sampler, const double *logits)
{
    const Sampling *sampling = &sampler->sampling;
    Candidate *candidates = sampler->candidates;
    for (int token = 0; token < sampler->vocab; token++)
        candidates[token] = (Candidate){.logit = logits[token], .token = token};
    qsort(candidates, (size_t)sampler->vocab, sizeof *candidates, likeliest_first);
    if (sampling->temperature == 0)
        return (Token)candidates[0].token;

    int count = sampling->top_k && sampling->top_k < sampler->vocab ? sampling->top_k : sampler->vocab;
    double mass = 0;
    for (int i = 0; i < count; i++) {
        mass += portable_exp((candidates[i].logit - candidates[0].logit) / sampling->temperature);
        candidates[i].mass = mass;
    }
    const Candidate *last = first_reaching(candidates, &candidates[count - 1], sampling->top_p);
    return (Token)first_reaching(candidates, last, random_unit(&sampler->stream))->token;
}
