#include "trainer/infer/evaluation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/math/portable_math.h"
#include "base/memory.h"
#include "base/os/system.h"

/* About this many tokens go to the engine at a time. */
enum { BATCH_TOKENS = 1 << 14 };

bool spread_windows(WindowGrid *windows, const TokenFile *tokens, int context, size_t wanted, Error *error)
{
    if (tokens->count <= (uint64_t)context)
        return refusal(
            error,
            "%s: %" PRIu64
            " held-out tokens, but one window needs %d; give more text, lower eval.context, or set data.valid",
            tokens->name, tokens->count, context + 1);
    uint64_t last_start = tokens->count - (uint64_t)context - 1;
    uint64_t stride = last_start / wanted > 1 ? last_start / wanted : 1, fitting = last_start / stride + 1;
    *windows = (WindowGrid){.stride = stride, .count = fitting < wanted ? fitting : wanted, .context = context};
    return true;
}

bool evaluation_create(Evaluation *evaluation, WindowGrid windows, Error *error)
{
    size_t bytes = windows.count * (size_t)windows.context * sizeof(double);
    *evaluation = (Evaluation){.windows = windows};
    if (bytes <= system_available_memory())
        evaluation->losses = malloc(bytes);
    if (!evaluation->losses)
        return refusal(error,
                       "the losses of %zu windows of %d tokens need %zu MB, more than there is; lower eval.windows",
                       windows.count, windows.context, bytes / 1000000);
    return true;
}

void evaluation_destroy(Evaluation *evaluation)
{
    free(evaluation->losses);
    *evaluation = (Evaluation){0};
}

/* Reads `count` windows, starting with window `first`, into batch[count][context + 1]. */
static bool read_batch(const WindowGrid *windows, const TokenFile *tokens, size_t first, size_t count, Token *batch,
                       Error *error)
{
    AUTO_FREE uint64_t *starts = allocate(count, sizeof *starts);
    for (size_t k = 0; k < count; k++)
        starts[k] = (first + k) * windows->stride;
    return token_file_read_windows(tokens, (TokenWindows){starts, count, (size_t)windows->context + 1, batch}, error);
}

/* Counts the bytes of text that the targets in batch[count][length] stand for. */
static uint64_t target_bytes(const Tokenizer *tokenizer, const Token *batch, size_t count, size_t length)
{
    uint64_t bytes = 0;
    for (size_t k = 0; k < count; k++)
        for (size_t position = 1; position < length; position++)
            bytes += tokenizer_token_size(tokenizer, batch[k * length + position]);
    return bytes;
}

static void compute_means(Evaluation *evaluation, Engine *engine, uint64_t bytes)
{
    size_t count = evaluation->windows.count, context = (size_t)evaluation->windows.context;
    evaluation->last_loss = engine->mean(engine, evaluation->losses + context - 1, count, context);
    evaluation->full_loss = engine->mean(engine, evaluation->losses, count * context, 1);
    evaluation->perplexity = portable_exp(evaluation->full_loss);
    evaluation->bits_per_byte =
        bytes ? evaluation->full_loss * (double)(count * context) / (M_LN2 * (double)bytes) : NAN;
}

bool evaluate(Evaluation *evaluation, Engine *engine, const TokenFile *tokens, const Tokenizer *tokenizer,
              const atomic_int *stop, Error *error)
{
    const WindowGrid *windows = &evaluation->windows;
    const Ranks *ranks = engine->ranks;
    size_t context = (size_t)windows->context, batch_size = 1 + BATCH_TOKENS / context;
    AUTO_FREE Token *batch = allocate(batch_size * (context + 1), sizeof(Token));
    uint64_t bytes = 0;
    evaluation->complete = false;
    for (size_t first = 0; first < windows->count; first += batch_size) {
        if (ranks_highest(ranks, stop && *stop))
            return true;
        size_t count = windows->count - first < batch_size ? windows->count - first : batch_size;
        double *losses = evaluation->losses + first * context;
        if (!ranks_agree(ranks, read_batch(windows, tokens, first, count, batch, error), error) ||
            !ranks_agree(ranks, engine->evaluate(engine, batch, (int)count, windows->context, losses, error), error))
            return false;
        if (tokenizer)
            bytes += target_bytes(tokenizer, batch, count, context + 1);
    }
    compute_means(evaluation, engine, bytes);
    evaluation->complete = true;
    return true;
}
