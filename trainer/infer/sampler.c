#include "trainer/infer/sampler.h"

#include <stdlib.h>

#include "base/math/portable_math.h"
#include "base/math/random.h"
#include "base/memory.h"

typedef struct {
    double logit;
    double mass; /* of this candidate and the likelier ones, unnormalized */
    Token token;
} Candidate;

struct Sampler {
    Sampling sampling;
    uint64_t stream;
    int vocab;
    Candidate candidates[];
};

Sampler *sampler_create(Sampling sampling, int vocab)
{
    Sampler *sampler = allocate(1, sizeof *sampler + (size_t)vocab * sizeof(Candidate));
    uint64_t stream = random_mix(sampling.seed);
    sampler->sampling = sampling;
    sampler->stream = stream ? stream : 1;
    sampler->vocab = vocab;
    return sampler;
}

void sampler_destroy(Sampler *sampler)
{
    free(sampler);
}

/* A total order, so that the result does not depend on how qsort treats ties. */
static int likeliest_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->logit != b->logit)
        return a->logit > b->logit ? -1 : 1;
    return a->token - b->token;
}

static void weigh(Candidate *candidates, int count, double temperature)
{
    double mass = 0;
    for (int i = 0; i < count; i++) {
        mass += portable_exp((candidates[i].logit - candidates[0].logit) / temperature);
        candidates[i].mass = mass;
    }
}

/* The first candidate by which the mass reaches this share of that up to `last`. */
static const Candidate *reach(const Candidate *candidates, const Candidate *last, double share)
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
        candidates[token] = (Candidate){.logit = logits[token], .token = (Token)token};
    qsort(candidates, (size_t)sampler->vocab, sizeof *candidates, likeliest_first);
    if (sampling->temperature == 0)
        return candidates[0].token;

    int count = sampling->top_k && sampling->top_k < sampler->vocab ? sampling->top_k : sampler->vocab;
    weigh(candidates, count, sampling->temperature);
    const Candidate *last = reach(candidates, &candidates[count - 1], sampling->top_p);
    return reach(candidates, last, random_unit(&sampler->stream))->token;
}
