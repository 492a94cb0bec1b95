/* One block's step of the VSA stream (docs/model.md). u and next are trits [windows · length][VSA_TRITS], and
 *
 *     next[p] = sign(Σ weight(similarity(u[p], u[s])) · u[s])      over the window's positions s ≤ p
 *
 * Where the gate fires, means of groups of next[p] are added to that token's row of x.
 *
 * A similarity needs a dot product, which is popcounts once each vector is split into two bit planes. The weighted sum
 * is a vote in 16-bit lanes, among only the positions whose weight is not 0. Both are exact.
 *
 * A task is a window, or a part of one if threads would be idle. Scratch holds `length` Planes, then as many Voters,
 * and as many similarities. */
#include "kernels/cpu/simd/simd.h"

/* A weight is at most 10, so the votes of BLOCK_VOTERS positions take up less than half the range of 16 bits. */
enum { WORDS = VSA_TRITS / 64, HALF_RANGE = INT16_MAX / 2, BLOCK_VOTERS = (HALF_RANGE - 1) / 10 };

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

/* The votes on a strip of the trits, short enough to stay in registers. */
enum { STRIP = 4, PAIR_LANES = sizeof(Pairs) / sizeof(int16_t) };
typedef struct {
    Pairs low[STRIP], high[STRIP];
} Votes;

/* Adds the votes of at most BLOCK_VOTERS voters on the strip that starts at trit `first`. */
INLINE Votes add_votes(Votes votes, const Voter *voters, int count, size_t first)
{
    for (const Voter *voter = voters; voter < voters + count; voter++) {
        unrolled_for (int v = 0; v < STRIP; v++) {
            PairBits trits;
            memcpy(&trits, voter->trits + first + v * sizeof trits, sizeof trits);
            votes.low[v] += ((Pairs)(trits << 8) >> 8) * voter->weight;
            votes.high[v] += ((Pairs)trits >> 8) * voter->weight;
        }
    }
    return votes;
}

/* Counts any number of voters in 32 bits, and clamps each total to ±HALF_RANGE. One more block can then neither
 * overflow it, nor change the sign of one that was clamped. */
static Votes clamped_votes(const Voter *voters, int count, size_t first)
{
    enum { TOTALS = 2 * STRIP * PAIR_LANES };
    int32_t totals[TOTALS] = {0};
    union {
        Votes votes;
        int16_t lanes[TOTALS];
    } block;
    for (int done = 0; done < count; done += BLOCK_VOTERS) {
        block.votes = add_votes((Votes){0}, voters + done, min_int(BLOCK_VOTERS, count - done), first);
        for (int i = 0; i < TOTALS; i++)
            totals[i] += block.lanes[i];
    }
    for (int i = 0; i < TOTALS; i++)
        block.lanes[i] = (int16_t)max_int(-HALF_RANGE, min_int(totals[i], HALF_RANGE));
    return block.votes;
}

/* out = sign(Σ weight · trits) over the voters. */
static void vote(const Voter *voters, int count, int8_t *out)
{
    int early = max_int(0, count - BLOCK_VOTERS);
    for (size_t first = 0; first < VSA_TRITS; first += sizeof(Pairs[STRIP])) {
        Votes votes = early ? add_votes(clamped_votes(voters, early, first), voters + early, BLOCK_VOTERS, first)
                            : add_votes((Votes){0}, voters, count, first);
        unrolled_for (int v = 0; v < STRIP; v++) {
            PairBits trits = (signs(votes.low[v]) & 0xff) | signs(votes.high[v]) << 8;
            memcpy(out + first + v * sizeof trits, &trits, sizeof trits);
        }
    }
}

/* Writes next[position] to `out`, and returns whether the gate fires. */
static bool bundle(const int8_t *window, const Planes *planes, int position, Voter *voters, double *similarities,
                   int8_t *out)
{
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

/* Returns the rows of one part. The work of row r is proportional to r, so cuts at square roots make it equal. */
static Range causal_part(int rows, int part, int parts)
{
    return (Range){(int)(rows * sqrt(part / (double)parts)), (int)(rows * sqrt((part + 1) / (double)parts))};
}

static void step_parts(const void *args, Range tasks)
{
    VsaArgs v = *(const VsaArgs *)args;
    Span span = v.span;
    int parts = parts_of_each(v.ops, span.windows, span_queries(span));
    Planes *planes = thread_scratch(v.ops);
    Voter *voters = (Voter *)(planes + span.length);
    double *similarities = (double *)(voters + span.length);
    for (int task = tasks.begin; task < tasks.end; task++) {
        int window = task / parts;
        Range rows = causal_part(span_queries(span), task % parts, parts);
        size_t start = (size_t)window * span.length * VSA_TRITS;
        for (int p = 0; p < span.first + rows.end; p++)
            split_planes(v.u + start + (size_t)p * VSA_TRITS, &planes[p]);
        for (int p = span.first + rows.begin; p < span.first + rows.end; p++) {
            int8_t *out = v.next + start + (size_t)p * VSA_TRITS;
            if (bundle(v.u + start, planes, p, voters, similarities, out))
                add_offsets(out, tensor_row(v.x, window * span.length + p - span.first), v.x.cols);
        }
    }
}

static void vsa_step(const Ops *ops, const char *name, Span span, const int8_t *u, int8_t *next, Tensor x)
{
    int parts = parts_of_each(ops, span.windows, span_queries(span));
    team_for(ops->team, span.windows * parts, 1, step_parts, &(VsaArgs){ops, span, u, next, x});
}

void install_vsa(Ops *ops)
{
    need_scratch(ops, (size_t)ops->extent.context * (sizeof(Planes) + sizeof(Voter) + sizeof(double)));
    ops->vsa_step = vsa_step;
}
