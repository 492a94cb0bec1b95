#include "tokenizer/stream/sample.h"

#include "base/memory.h"

/* Returns where to store a piece, or NULL to leave it out. The stream's length is not known in advance, so piece i gets
 * the rank i φ mod 1, and the lowest ranks stay. By the three-gap theorem they lie almost evenly in any stream. */
static Token16 *place_for_piece(TokenSample *sample, uint64_t piece)
{
    uint32_t rank = (uint32_t)piece * 0x9e3779b9u;
    size_t place = (size_t)piece;
    if (piece >= SAMPLE_PIECES) {
        place = 0;
        for (size_t i = 1; i < SAMPLE_PIECES; i++)
            place = sample->ranks[i] > sample->ranks[place] ? i : place;
        if (rank > sample->ranks[place])
            return NULL;
    }
    sample->ranks[place] = rank;
    return sample->tokens + place * sample->piece_size;
}

static bool keep(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    TokenSample *sample = (TokenSample *)sink;
    while (count) {
        size_t offset = sample->seen % sample->piece_size;
        size_t taken = count < sample->piece_size - offset ? count : sample->piece_size - offset;
        if (offset == 0)
            sample->piece = place_for_piece(sample, sample->seen / sample->piece_size);
        if (sample->piece)
            narrow_tokens(sample->piece + offset, tokens, taken);
        sample->seen += taken;
        tokens += taken;
        count -= taken;
    }
    return true;
}

TokenSample sample_create(size_t limit)
{
    Token16 *padded = allocate(limit + 2, sizeof *padded);
    return (TokenSample){.sink = {keep}, .tokens = padded + 1, .piece_size = limit / SAMPLE_PIECES};
}

void sample_finish(TokenSample *sample)
{
    size_t limit = sample->piece_size * SAMPLE_PIECES, offset = sample->seen % sample->piece_size;
    sample->count = sample->seen < limit ? (size_t)sample->seen : limit;
    if (sample->seen <= limit)
        return;
    for (size_t i = 1; i <= SAMPLE_PIECES; i++)
        sample->tokens[i * sample->piece_size - 1] = TOKEN_EOS;
    if (sample->piece && offset) /* the short last piece overwrote only the start of an earlier one */
        sample->piece[offset - 1] = TOKEN_EOS;
}

void sample_destroy(TokenSample *sample)
{
    free(sample->tokens - 1);
}
