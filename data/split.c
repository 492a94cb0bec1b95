#include "data/split.h"

#include "base/math/random.h"
#include "base/memory.h"
#include "tokenizer/stream/token_list.h"

enum { RANKS = 1 << 16, LARGEST_PASSAGE = 1 << 14, SMALLEST_PASSAGE = 1 << 5, NEWLINE = TOKEN_FIRST_BYTE + '\n' };
enum { HELD_OUT_MAX = 1 << 20 };

/* Cuts a stream into passages, and either counts their tokens by rank or sends them to their parts. */
typedef struct {
    Sink sink;
    Split split;
    bool is_text;
    uint64_t *weights; /* tokens by rank; NULL when sending */
    Sink *const *parts;
    bool unfinished[PARTS]; /* the part's last token is not EOS */
    TokenList passage;      /* the current passage so far */
    uint64_t hash;          /* of the passage */
    uint64_t rolling;       /* a hash of the last 64 tokens */
    bool anchored;          /* an anchor was found, so the passage ends with this line */
    uint64_t seen;
} Splitter;

static bool write_part(Splitter *splitter, Part part, const Token *tokens, size_t count, Error *error)
{
    Sink *sink = splitter->parts[part];
    splitter->unfinished[part] = tokens[count - 1] != TOKEN_EOS;
    return sink ? sink->write(sink, tokens, count, error) : true;
}

/* Sends tokens to a part, after ending any document that is open in the other part. */
static bool send(Splitter *splitter, Part part, const Token *tokens, size_t count, Error *error)
{
    if (!count)
        return true;
    Part other = part == PART_TRAIN ? PART_HELD_OUT : PART_TRAIN;
    if (splitter->unfinished[other] && !write_part(splitter, other, &(Token){TOKEN_EOS}, 1, error))
        return false;
    return write_part(splitter, part, tokens, count, error);
}

static bool end_passage(Splitter *splitter, Error *error)
{
    uint64_t rank = random_mix(splitter->hash) % RANKS;
    size_t count = splitter->passage.count;
    splitter->hash = splitter->passage.count = splitter->anchored = 0;
    if (!splitter->weights)
        return send(splitter, rank < splitter->split.threshold ? PART_HELD_OUT : PART_TRAIN, splitter->passage.items,
                    count, error);
    splitter->weights[rank] += count;
    return true;
}

static bool continues_character(Token token)
{
    return token >= TOKEN_FIRST_BYTE + 0x80 && token < TOKEN_FIRST_BYTE + 0xc0;
}

/* Returns how many of the tokens belong to the current passage. A position is an anchor if the rolling hash is small
 * there, as it is at about one position in passage_size. A passage ends with its document, or with the line of its
 * first anchor, or else after about 4 × passage_size tokens. */
static size_t extend_passage(Splitter *splitter, const Token *tokens, size_t count)
{
    size_t size = splitter->split.passage_size, length = splitter->passage.count, taken = 0;
    uint64_t hash = splitter->hash, rolling = splitter->rolling, anchor_limit = UINT64_MAX / size;
    bool anchored = splitter->anchored;
    Token last = length ? splitter->passage.items[length - 1] : TOKEN_PAD;
    for (; taken < count && last != TOKEN_EOS; last = tokens[taken++], length++) {
        bool line_ended = anchored && (last == NEWLINE || !splitter->is_text);
        bool too_long = length >= 4 * size && (length >= 5 * size || !continues_character(tokens[taken]));
        if ((line_ended || too_long) && tokens[taken] != TOKEN_EOS)
            break;
        uint64_t mixed = (tokens[taken] + (uint64_t)1) * 0x9e3779b97f4a7c15u;
        hash = hash * 0x100000001b3u + mixed;
        rolling = 2 * rolling + (mixed ^ mixed >> 29);
        anchored |= length >= size / 4 && rolling < anchor_limit;
    }
    splitter->hash = hash;
    splitter->rolling = last == TOKEN_EOS ? 0 : rolling;
    splitter->anchored = anchored;
    return taken;
}

static bool cut_into_passages(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    Splitter *splitter = (Splitter *)sink;
    for (;;) {
        size_t taken = extend_passage(splitter, tokens, count);
        token_list_add(&splitter->passage, tokens, taken);
        if (taken == count)
            return true;
        if (!end_passage(splitter, error))
            return false;
        tokens += taken;
        count -= taken;
    }
}

static bool split_off_end(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    Splitter *splitter = (Splitter *)sink;
    uint64_t wanted = splitter->seen < splitter->split.train_count ? splitter->split.train_count - splitter->seen : 0;
    size_t first = wanted < count ? (size_t)wanted : count;
    splitter->seen += count;
    return send(splitter, PART_TRAIN, tokens, first, error) &&
           send(splitter, PART_HELD_OUT, tokens + first, count - first, error);
}

static bool run_splitter(Splitter splitter, Source *source, const char *task, Error *error)
{
    splitter.sink.write = splitter.split.passage_size ? cut_into_passages : split_off_end;
    splitter.is_text = source->kind != SOURCE_TOKENS;
    bool ok = source_stream(source, &splitter.sink, task, error) && end_passage(&splitter, error);
    free(splitter.passage.items);
    return ok;
}

/* Holds out the lowest ranks. Returns false if that takes far too much, because passages are few or all alike. */
static bool choose_threshold(Split *split, const uint64_t *weights)
{
    uint64_t total = 0, held = 0;
    for (size_t rank = 0; rank < RANKS; rank++)
        total += weights[rank];
    uint64_t wanted = total / 10 < HELD_OUT_MAX ? total / 10 + 1 : HELD_OUT_MAX;
    for (split->threshold = 0; held < wanted; split->threshold++)
        held += weights[split->threshold];
    split->train_count = total - wanted;
    return held <= total / 5;
}

bool split_plan(Split *split, Source *source, Error *error)
{
    if (split->planned)
        return true;
    for (size_t size = LARGEST_PASSAGE; size >= SMALLEST_PASSAGE; size /= 8) {
        *split = (Split){.planned = true, .passage_size = size};
        AUTO_FREE uint64_t *weights = allocate(RANKS, sizeof *weights);
        if (!run_splitter((Splitter){.split = *split, .weights = weights}, source, "splitting", error))
            return false;
        if (choose_threshold(split, weights))
            return true;
    }
    split->passage_size = 0;
    return true;
}

bool split_stream(Split *split, Source *source, Sink *const sinks[PARTS], const char *task, Error *error)
{
    if (!split)
        return source_stream(source, sinks[PART_TRAIN], task, error);
    if (!split_plan(split, source, error))
        return false;
    return run_splitter((Splitter){.split = *split, .parts = sinks}, source, task, error);
}
