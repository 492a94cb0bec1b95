#include "data/passages.h"

#include "base/math/random.h"
#include "base/memory.h"
#include "tokenizer/stream/token_list.h"

enum { LARGEST_PASSAGE = 1 << 14, SMALLEST_PASSAGE = 1 << 5, NEWLINE = TOKEN_FIRST_BYTE + '\n' };

/* Cuts a stream into passages, and either counts their tokens by rank or notes which are held out. */
typedef struct {
    Sink sink;
    size_t size;
    uint64_t *weights;  /* NULL when holding out */
    uint32_t threshold; /* passages of a lower rank are held out */
    TokenSpans *held_out;
    Sink *next;
    bool is_text;
    uint64_t place;    /* where the current passage begins */
    TokenList passage; /* its tokens so far */
    uint64_t hash;     /* of the passage */
    uint64_t rolling;  /* a hash of the last 64 tokens */
    bool anchored;     /* an anchor was found, so the passage ends with this line */
} Cutter;

static bool end_passage(Cutter *cutter, Error *error)
{
    uint64_t rank = random_mix(cutter->hash) % RANKS;
    size_t count = cutter->passage.count;
    if (cutter->weights)
        cutter->weights[rank] += count;
    else if (rank < cutter->threshold)
        spans_add(cutter->held_out, (TokenSpan){cutter->place, cutter->place + count});
    cutter->place += count;
    cutter->hash = cutter->passage.count = cutter->anchored = 0;
    return !cutter->next || cutter->next->write(cutter->next, cutter->passage.items, count, error);
}

static bool continues_character(Token token)
{
    return token >= TOKEN_FIRST_BYTE + 0x80 && token < TOKEN_FIRST_BYTE + 0xc0;
}

/* Returns how many of the tokens belong to the current passage. A position is an anchor if the rolling hash is small
 * there, as it is at about one position in `size`. A passage ends with its document, or with the line of its
 * first anchor, or else after about 4 × `size` tokens. */
static size_t extend_passage(Cutter *cutter, const Token *tokens, size_t count)
{
    size_t size = cutter->size, length = cutter->passage.count, taken = 0;
    uint64_t hash = cutter->hash, rolling = cutter->rolling, anchor_limit = UINT64_MAX / size;
    bool anchored = cutter->anchored;
    Token last = length ? cutter->passage.items[length - 1] : TOKEN_PAD;
    for (; taken < count && last != TOKEN_EOS; last = tokens[taken++], length++) {
        bool line_ended = anchored && (last == NEWLINE || !cutter->is_text);
        bool too_long = length >= 4 * size && (length >= 5 * size || !continues_character(tokens[taken]));
        if ((line_ended || too_long) && tokens[taken] != TOKEN_EOS)
            break;
        uint64_t mixed = (tokens[taken] + (uint64_t)1) * 0x9e3779b97f4a7c15u;
        hash = hash * 0x100000001b3u + mixed;
        rolling = 2 * rolling + (mixed ^ mixed >> 29);
        anchored |= length >= size / 4 && rolling < anchor_limit;
    }
    cutter->hash = hash;
    cutter->rolling = last == TOKEN_EOS ? 0 : rolling;
    cutter->anchored = anchored;
    return taken;
}

static bool cut_into_passages(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    Cutter *cutter = (Cutter *)sink;
    for (;;) {
        size_t taken = extend_passage(cutter, tokens, count);
        token_list_add(&cutter->passage, tokens, taken);
        if (taken == count)
            return true;
        if (!end_passage(cutter, error))
            return false;
        tokens += taken;
        count -= taken;
    }
}

static bool run_cutter(Cutter cutter, Source *source, Error *error)
{
    cutter.sink.write = cut_into_passages;
    cutter.is_text = source->kind != SOURCE_TOKENS;
    bool ok = source_stream(source, &cutter.sink, "splitting", error) && end_passage(&cutter, error);
    free(cutter.passage.items);
    return ok;
}

static uint64_t weight_below(const Passages *passages, uint32_t threshold)
{
    uint64_t weight = 0;
    for (uint32_t rank = 0; rank < threshold; rank++)
        weight += passages->weights[rank];
    return weight;
}

static uint32_t threshold_for(const Passages *passages, uint64_t wanted)
{
    uint32_t threshold = 0;
    for (uint64_t held = 0; held < wanted && threshold < RANKS; threshold++)
        held += passages->weights[threshold];
    return threshold;
}

bool passages_measure(Passages *passages, Source *source, Error *error)
{
    *passages = (Passages){.weights = allocate(RANKS, sizeof *passages->weights)};
    for (passages->size = LARGEST_PASSAGE; passages->size >= SMALLEST_PASSAGE; passages->size /= 8) {
        memset(passages->weights, 0, RANKS * sizeof *passages->weights);
        if (!run_cutter((Cutter){.size = passages->size, .weights = passages->weights}, source, error))
            return false;
        passages->total = weight_below(passages, RANKS);
        passages->wanted = passages->total / 10 < HELD_OUT_MAX ? passages->total / 10 + 1 : HELD_OUT_MAX;
        if (weight_below(passages, threshold_for(passages, passages->wanted)) <= passages->total / 5)
            return true;
    }
    passages->size = 0; /* they are few, or all alike */
    return true;
}

void passages_destroy(Passages *passages)
{
    free(passages->weights);
}

bool passages_hold_out(const Passages *passages, uint64_t wanted, Source *source, TokenSpans *held_out, Sink *next,
                       Error *error)
{
    if (!passages->size) {
        spans_add(held_out, (TokenSpan){passages->total - wanted, passages->total});
        return !next || source_stream(source, next, "splitting", error);
    }
    uint32_t threshold = threshold_for(passages, wanted);
    return run_cutter((Cutter){.size = passages->size, .threshold = threshold, .held_out = held_out, .next = next},
                      source, error);
}
