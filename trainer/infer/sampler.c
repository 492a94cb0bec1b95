/* A draw goes down the tokens from the likeliest, and seldom gets far. So they are kept in a heap, and ranked only as
 * far as needed. */
#include "trainer/infer/sampler.h"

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
    int unranked;           /* the first so many candidates are a heap, with the likeliest on top */
    Candidate candidates[]; /* [vocab]; after the heap come the ranked ones, and the likeliest is last */
};

Sampler *sampler_create(Sampling sampling, int vocab)
{
    Sampler *sampler = allocate(1, sizeof *sampler + (size_t)vocab * sizeof(Candidate));
    uint64_t stream = random_mix(sampling.seed);
    *sampler = (Sampler){sampling, stream ? stream : 1, vocab};
    return sampler;
}

/* The lower id wins a tie. */
static bool is_likelier(const Candidate *a, const Candidate *b)
{
    return a->logit != b->logit ? a->logit > b->logit : a->token < b->token;
}

/* Puts a candidate in the heap, at `place` or below it. */
static void sift_down(Candidate *heap, int count, int place, Candidate candidate)
{
    for (int child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_likelier(&heap[child + 1], &heap[child]);
        if (!is_likelier(&heap[child], &candidate))
            break;
        heap[place] = heap[child];
    }
    heap[place] = candidate;
}

static void build_heap(Sampler *sampler, const double *logits)
{
    sampler->unranked = sampler->vocab;
    for (int token = sampler->vocab - 1; token >= 0; token--)
        sift_down(sampler->candidates, sampler->vocab, token, (Candidate){.logit = logits[token], .token = token});
}

static double weight_of(const Sampler *sampler, double logit, double largest)
{
    return portable_exp((logit - largest) / sampler->sampling.temperature);
}

/* Returns the candidate of a rank, where 0 is the likeliest. */
static const Candidate *at_rank(Sampler *sampler, int rank)
{
    Candidate *heap = sampler->candidates, *likeliest = heap + sampler->vocab - 1;
    while (sampler->vocab - sampler->unranked <= rank) {
        Candidate top = heap[0], *next = heap + --sampler->unranked;
        sift_down(heap, sampler->unranked, 0, *next);
        top.mass = next == likeliest ? 1 : next[1].mass + weight_of(sampler, top.logit, likeliest->logit);
        *next = top;
    }
    return likeliest - rank;
}

/* Returns the first candidate whose mass is at least `mass`. Rounding may leave every one just short, so it also stops
 * where the mass no longer grows. */
static const Candidate *first_reaching(Sampler *sampler, double mass)
{
    int rank = 0;
    while (at_rank(sampler, rank)->mass < mass && rank + 1 < sampler->vocab &&
           at_rank(sampler, rank + 1)->mass > at_rank(sampler, rank)->mass)
        rank++;
    return at_rank(sampler, rank);
}

/* Returns the mass of the top_k likeliest tokens, or of all. */
static double mass_in_play(Sampler *sampler, const double *logits)
{
    int top_k = sampler->sampling.top_k;
    if (top_k && top_k < sampler->vocab)
        return at_rank(sampler, top_k - 1)->mass;
    double mass = 0, largest = at_rank(sampler, 0)->logit;
    for (int token = 0; token < sampler->vocab; token++)
        mass += weight_of(sampler, logits[token], largest);
    return mass;
}

Token sampler_draw(Sampler *sampler, const double *logits)
{
    const Sampling *sampling = &sampler->sampling;
    build_heap(sampler, logits);
    if (sampling->temperature == 0)
        return (Token)at_rank(sampler, 0)->token;
    double mass = mass_in_play(sampler, logits);
    if (sampling->top_p < 1)
        mass = first_reaching(sampler, sampling->top_p * mass)->mass;
    return (Token)first_reaching(sampler, random_unit(&sampler->stream) * mass)->token;
}
