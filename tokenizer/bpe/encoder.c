/* Threads encode chunks that are cut anywhere, and then each seam is mended. That is exact because a sequence of tokens
 * is the encoding of its text if and only if each two neighbours are the encoding of theirs. */
#include "tokenizer/bpe/encoder.h"

#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tokenizer/bpe/merger.h"
#include "tokenizer/stream/token_list.h"

/* A chunk this long gives even rare merges several sites. One thread reads the text, and could not feed more than
 * MERGERS_MAX. */
enum { CHUNK = 1 << 16, BATCH_CHUNKS = 32, BATCH = CHUNK * BATCH_CHUNKS, MERGERS_MAX = 8 };

struct Encoder {
    Sink sink, *next;
    const Merges *merges;
    int threads;
    Merger *mergers[MERGERS_MAX];
    TokenList batch;  /* bytes that wait to be encoded */
    TokenList done;   /* the encoding of all before them, less what went to `next` */
    TokenList window; /* around the seam being mended */
};

/* Encodes the text of done[begin ... end - 1] afresh, into the window. */
static void encode_window(Encoder *encoder, size_t begin, size_t end)
{
    TokenList *window = &encoder->window;
    window->count = 0;
    for (const Token *token = encoder->done.items + begin; token < encoder->done.items + end; token++) {
        size_t size;
        char *bytes = merges_decode(encoder->merges, token, 1, &size);
        if (size)
            token_list_add_bytes(window, bytes, size);
        else
            token_list_add(window, token, 1);
        free(bytes);
    }
    window->count = merger_run(encoder->mergers[0], window->items, window->count);
}

/* Widens a window around the seam until encoding it afresh leaves its outermost tokens as they were. */
static void mend_seam(Encoder *encoder, size_t seam)
{
    TokenList *done = &encoder->done, *window = &encoder->window;
    for (size_t before = 2, after = 2;;) {
        size_t begin = seam > before ? seam - before : 0;
        size_t end = seam + after < done->count ? seam + after : done->count;
        encode_window(encoder, begin, end);
        bool begin_fits = begin == 0 || window->items[0] == done->items[begin];
        bool end_fits = end == done->count || window->items[window->count - 1] == done->items[end - 1];
        if (begin_fits && end_fits) {
            token_list_replace(done, begin, end, window->items, window->count);
            return;
        }
        before *= begin_fits ? 1 : 2;
        after *= end_fits ? 1 : 2;
    }
}

static void encode_batch(Encoder *encoder)
{
    Token *bytes = encoder->batch.items;
    size_t size = encoder->batch.count, chunks = (size + CHUNK - 1) / CHUNK, counts[BATCH_CHUNKS];
#pragma omp parallel for schedule(dynamic) num_threads(encoder->threads) if (chunks > 1)
    for (size_t i = 0; i < chunks; i++)
        counts[i] = merger_run(encoder->mergers[omp_get_thread_num()], bytes + i * CHUNK,
                               i + 1 < chunks ? CHUNK : size - i * CHUNK);
    for (size_t i = 0; i < chunks; i++) {
        size_t seam = encoder->done.count;
        token_list_add(&encoder->done, bytes + i * CHUNK, counts[i]);
        if (seam)
            mend_seam(encoder, seam);
    }
    encoder->batch.count = 0;
}

static bool pass_on(Encoder *encoder, size_t held_back, Error *error)
{
    if (encoder->done.count <= held_back)
        return true;
    size_t count = encoder->done.count - held_back;
    bool ok = encoder->next->write(encoder->next, encoder->done.items, count, error);
    token_list_replace(&encoder->done, 0, count, NULL, 0);
    return ok;
}

static bool encode(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    Encoder *encoder = (Encoder *)sink;
    while (count) {
        size_t taken = count < BATCH - encoder->batch.count ? count : BATCH - encoder->batch.count;
        token_list_add(&encoder->batch, tokens, taken);
        tokens += taken;
        count -= taken;
        if (encoder->batch.count < BATCH)
            break;
        encode_batch(encoder);
        /* Later text can change earlier tokens, but each merge carries the change back by one token at most. */
        if (!pass_on(encoder, encoder->merges->vocab, error))
            return false;
    }
    return true;
}

Encoder *encoder_create(const Merges *merges, Sink *next)
{
    Encoder *encoder = allocate(1, sizeof *encoder);
    *encoder = (Encoder){.sink = {encode}, .next = next, .merges = merges};
    encoder->threads = omp_get_max_threads() < MERGERS_MAX ? omp_get_max_threads() : MERGERS_MAX;
    for (int i = 0; i < encoder->threads; i++)
        encoder->mergers[i] = merger_create(merges);
    return encoder;
}

Sink *encoder_sink(Encoder *encoder)
{
    return &encoder->sink;
}

bool encoder_finish(Encoder *encoder, Error *error)
{
    encode_batch(encoder);
    return pass_on(encoder, 0, error);
}

void encoder_destroy(Encoder *encoder)
{
    if (!encoder)
        return;
    for (int i = 0; i < encoder->threads; i++)
        merger_destroy(encoder->mergers[i]);
    free(encoder->batch.items);
    free(encoder->done.items);
    free(encoder->window.items);
    free(encoder);
}
