/* One block's step of the VSA stream (docs/model.md). u and next are trits [windows · length][VSA_TRITS], and
 *
 *     next[p] = sign(Σ weight(similarity(u[p], u[s])) · u[s])      over the window's positions s ≤ p
 *
 * Where the gate fires, means of groups of next[p] are added to that token's row of x.
 *
 * A similarity needs a dot product, which is popcounts once each vector is split into two bit planes. The weighted sum
 * is a vote in 16-bit lanes, among only the positions whose weight is not 0. Both are exact.
 *
 * A task is a window, or a part of one if threads would be idle. Scratch holds `length` Planes, then as many Voters. */
#include "kernels/cpu/simd/simd.h"

/* A weight is at most 10, so the votes of up to LONGEST_WINDOW positions fit in 16 bits. */
enum { WORDS = VSA_TRITS / 64, LONGEST_WINDOW = INT16_MAX / 10 };

/* One vector's trits as two bit planes. Every vector's bits are shuffled alike, so dot products are unchanged. */
typedef struct {
    uint64_t nonzero[WORDS], negative[WORDS];
    double norm;
} Planes;

typedef struct {
    const int8_t *trits;
    int16_t weight;
} Voter;

/* Where both trits are nonzero their product is 1, or -1 if the signs differ. */
static int dot(const Planes *a, const Planes *b)
{
    int sum = 0;
    unrolled_for (int i = 0; i < WORDS; i++) {
        uint64_t both = a->nonzero[i] & b->nonzero[i];
        sum += __builtin_popcountll(both) - 2 * __builtin_popcountll(both & (a->negative[i] ^ b->negative[i]));
    }
    return sum;
}

/* A trit's byte is 0x00, 0x01 or 0xff, so bit 0 says nonzero and bit 1 says negative. This takes eight at a time. */
static void split_planes(const int8_t *trits, Planes *planes)
{
    const uint64_t low_bits = 0x0101010101010101;
    for (int i = 0; i < WORDS; i++) {
        uint64_t nonzero = 0, negative = 0;
        unrolled_for (int bit = 0; bit < 8; bit++) {
            uint64_t eight;
            memcpy(&eight, trits + (bit * WORDS + i) * 8, sizeof eight);
            nonzero |= (eight & low_bits) << bit;
            negative |= (eight >> 1 & low_bits) << bit;
        }
        planes->nonzero[i] = nonzero;
        planes->negative[i] = negative;
    }
    planes->norm = sqrt(dot(planes, planes));
}

/* A 16-bit lane loads two trits. Its low and high bytes are summed separately, so nothing is widened or shuffled. */
typedef int16_t Pairs __attribute__((vector_size(VEC_BYTES)));
typedef uint16_t PairBits __attribute__((vector_size(VEC_BYTES)));

INLINE PairBits signs(Pairs votes)
{
    return (PairBits)((votes < 0) - (votes > 0));
}

/* out = sign(Σ weight · trits) over the voters, a strip of vectors at a time so that the sums stay in registers. */
static void vote(const Voter *voters, int count, int8_t *out)
{
    enum { STRIP = 4 };
    for (size_t first = 0; first < VSA_TRITS; first += sizeof(Pairs[STRIP])) {
        Pairs low[STRIP] = {0}, high[STRIP] = {0};
        for (const Voter *voter = voters; voter < voters + count; voter++) {
            unrolled_for (int v = 0; v < STRIP; v++) {
                PairBits trits;
                memcpy(&trits, voter->trits + first + v * sizeof trits, sizeof trits);
                low[v] += ((Pairs)(trits << 8) >> 8) * voter->weight;
                high[v] += ((Pairs)trits >> 8) * voter->weight;
            }
        }
        unrolled_for (int v = 0; v < STRIP; v++) {
            PairBits trits = (signs(low[v]) & 0xff) | signs(high[v]) << 8;
            memcpy(out + first + v * sizeof trits, &trits, sizeof trits);
        }
    }
}

/* Writes next[position] to `out`, and returns whether the gate fires. */
static bool bundle(const int8_t *window, const Planes *planes, int position, Voter *voters, int8_t *out)
{
    double similarities[LONGEST_WINDOW];
    for (int s = 0; s <= position; s++) /* in a loop of its own, so that no branch waits for a division */
        similarities[s] = vsa_similarity(dot(&planes[position], &planes[s]), planes[position].norm, planes[s].norm);
    bool fires = false;
    int count = 0;
    for (int s = 0; s <= position; s++) {
        int weight = vsa_weight(similarities[s]);
        fires |= vsa_fires(similarities[s], position, s);
        voters[count] = (Voter){window + (size_t)s * VSA_TRITS, (int16_t)weight};
        count += weight > 0;
    }
    vote(voters, count, out);
    return fires;
}

INLINE void add_group_offsets(const int8_t *restrict trits, int group, real_t *restrict x, int cols)
{
    for (int i = 0; i < cols; i++) {
        int sum = 0;
        for (int j = 0; j < group; j++)
            sum += trits[i * group + j];
        x[i] += vsa_offset(sum, group);
    }
}

/* x[i] += the offset of group i of the trits. Common group sizes are made constants, so that the loop vectorizes. */
static void add_offsets(const int8_t *trits, real_t *x, int cols)
{
    switch (VSA_TRITS / cols) {
    case 1:
        add_group_offsets(trits, 1, x, cols);
        break;
    case 2:
        add_group_offsets(trits, 2, x, cols);
        break;
    case 4:
        add_group_offsets(trits, 4, x, cols);
        break;
    default:
        add_group_offsets(trits, VSA_TRITS / cols, x, cols);
    }
}

static void vsa_step(const Ops *ops, const char *name, Span span, const int8_t *u, int8_t *next, Tensor x)
{
    int parts = parts_per_task(ops, span.windows, span_queries(span));
#pragma omp parallel num_threads(ops->threads)
    shared_for (i, span.windows * parts) {
        int window = i / parts;
        Range rows = causal_part(span_queries(span), i % parts, parts);
        Planes *planes = thread_scratch(ops);
        Voter *voters = (Voter *)(planes + span.length);
        size_t start = (size_t)window * span.length * VSA_TRITS;
        for (int p = 0; p < span.first + rows.end; p++)
            split_planes(u + start + (size_t)p * VSA_TRITS, &planes[p]);
        for (int p = span.first + rows.begin; p < span.first + rows.end; p++) {
            int8_t *out = next + start + (size_t)p * VSA_TRITS;
            if (bundle(u + start, planes, p, voters, out))
                add_offsets(out, tensor_row(x, window * span.length + p - span.first), x.cols);
        }
    }
}

void install_vsa(Ops *ops)
{
    if (ops->extent.context > LONGEST_WINDOW) /* votes could overflow, so keep the plain op */
        return;
    need_scratch(ops, (size_t)ops->extent.context * (sizeof(Planes) + sizeof(Voter)));
    ops->vsa_step = vsa_step;
}
