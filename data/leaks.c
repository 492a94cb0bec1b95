#include "data/leaks.h"

#include "base/hash_table.h"
#include "base/memory.h"

static bool visit_lines(Source *source, Spelling spelling, LineVisitor *visit, void *context, Error *error)
{
    Sink *scanner = line_scanner_create(spelling, visit, context);
    bool ok = source_stream(source, scanner, "splitting", error);
    line_scanner_close(scanner);
    return ok;
}

typedef struct {
    uint64_t hash;
    TokenSpan whole;
    bool is_long;
} HeldLine;

/* The lines that are held out, wholly or in part. */
typedef struct {
    const TokenSpans *held_out;
    HashTable sides; /* by a line's hash: the side_of all its copies, or LEAKS if they differ */
    HeldLine *items;
    size_t count, room;
} HeldLines;

static const uint64_t TRAINED_ON = 0, WHOLLY_HELD_OUT = UINT64_MAX - 1, LEAKS = UINT64_MAX;

static void held_lines_destroy(HeldLines *lines)
{
    hash_table_destroy(&lines->sides);
    free(lines->items);
}

/* For a line that is cut between the parts, it returns how many of its tokens are held out. */
static uint64_t side_of(const HashedLine *line, const TokenSpans *held_out)
{
    uint64_t held = spans_size_within(held_out, line->text);
    return held == line->text.end - line->text.begin ? WHOLLY_HELD_OUT : held;
}

static void note_held_line(void *context, const HashedLine *line)
{
    HeldLines *lines = context;
    uint64_t side = side_of(line, lines->held_out);
    if (side == TRAINED_ON)
        return;
    *hash_table_at(&lines->sides, line->hash) = side;
    if (lines->count == lines->room) {
        lines->room = 2 * lines->room + 16;
        lines->items = reallocate(lines->items, lines->room, sizeof *lines->items);
    }
    lines->items[lines->count++] = (HeldLine){line->hash, line->whole, line->size >= LONG_LINE_BYTES};
}

static void compare_copy(void *context, const HashedLine *line)
{
    HeldLines *lines = context;
    HashEntry *entry = hash_table_probe(&lines->sides, line->hash);
    if (entry->key && entry->value != side_of(line, lines->held_out))
        entry->value = LEAKS;
}

static TokenSpans find_leaks(const HeldLines *lines, bool long_ones)
{
    TokenSpans leaks = {0};
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].is_long == long_ones && hash_table_get(&lines->sides, lines->items[i].hash) == LEAKS)
            spans_add(&leaks, lines->items[i].whole);
    return leaks;
}

bool hold_out_passages_without_leaks(const Passages *passages, uint64_t wanted, Source *source, Spelling spelling,
                                     TokenSpans *held_out, Error *error)
{
    AUTO(held_lines_destroy) HeldLines lines = {held_out, hash_table_create(0)};
    Sink *scanner = line_scanner_create(spelling, note_held_line, &lines);
    bool ok = passages_hold_out(passages, wanted, source, held_out, scanner, error);
    line_scanner_close(scanner);
    if (!ok || !visit_lines(source, spelling, compare_copy, &lines, error))
        return false;
    AUTO(spans_destroy) TokenSpans long_leaks = find_leaks(&lines, true);
    AUTO(spans_destroy) TokenSpans short_leaks = find_leaks(&lines, false);
    spans_remove(held_out, &long_leaks);
    if (2 * spans_size(&short_leaks) > spans_size(held_out))
        spans_remove(held_out, &short_leaks);
    return true;
}

typedef struct {
    uint64_t weights[RANKS]; /* tokens by rank */
    bool is_held_out[RANKS];
    TokenSpans *held_out;
    uint64_t trained_until; /* the end of the last line that is trained on */
} LineRanks;

static size_t rank_of(const HashedLine *line)
{
    return (line->hash >> 32) % RANKS;
}

static void weigh_line(void *context, const HashedLine *line)
{
    LineRanks *ranks = context;
    ranks->weights[rank_of(line)] += line->whole.end - line->whole.begin;
}

/* Takes the lowest ranks, but passes over any that is too heavy, as one with a much repeated line is. If that gives too
 * little, the lightest of those is taken after all. */
static void choose_ranks(LineRanks *ranks, const Passages *passages)
{
    uint64_t held = 0, wanted = passages->wanted, lightest_weight = UINT64_MAX;
    size_t lightest = 0;
    for (size_t rank = 0; rank < RANKS && held < wanted; rank++) {
        uint64_t weight = ranks->weights[rank];
        ranks->is_held_out[rank] = held + weight <= wanted + wanted / 4;
        if (ranks->is_held_out[rank]) {
            held += weight;
        } else if (weight < lightest_weight) {
            lightest = rank;
            lightest_weight = weight;
        }
    }
    if (held < wanted / 2 && lightest_weight <= passages->total / 2 && lightest_weight <= 2 * (uint64_t)HELD_OUT_MAX)
        ranks->is_held_out[lightest] = true;
}

/* A token that holds bytes of lines from both sides is trained on. */
static void place_line(void *context, const HashedLine *line)
{
    LineRanks *ranks = context;
    if (!ranks->is_held_out[rank_of(line)]) {
        spans_remove_from(ranks->held_out, line->whole.begin);
        ranks->trained_until = line->whole.end;
        return;
    }
    uint64_t begin = line->whole.begin > ranks->trained_until ? line->whole.begin : ranks->trained_until;
    spans_add(ranks->held_out, (TokenSpan){begin, line->whole.end});
}

bool hold_out_lines(const Passages *passages, Source *source, Spelling spelling, TokenSpans *held_out, Error *error)
{
    AUTO_FREE LineRanks *ranks = allocate(1, sizeof *ranks);
    ranks->held_out = held_out;
    if (!visit_lines(source, spelling, weigh_line, ranks, error))
        return false;
    choose_ranks(ranks, passages);
    return visit_lines(source, spelling, place_line, ranks, error);
}
