#include "trainer/infer/evaluation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/math/portable_math.h"
#include "base/memory.h"
#include "base/os/system.h"

enum { BATCH_TOKENS = 1 << 14 };

bool spread_windows(WindowGrid *windows, const TokenFile *tokens, int context, size_t wanted, Error *error)
{
    if (tokens->count <= (uint64_t)context)
        return refusal(error,
                       "%s: %" PRIu64 " held-out tokens, but one window needs %d; give more text or set data.valid",
                       tokens->name, tokens->count, context + 1);
    uint64_t last_start = tokens->count - (uint64_t)context - 1;
    uint64_t stride = last_start / wanted > 1 ? last_start / wanted : 1, fitting = last_start / stride + 1;
    *windows = (WindowGrid){.stride = stride, .count = fitting < wanted ? fitting : wanted, .context = context};
    return true;
}

bool evaluation_create(Evaluation *evaluation, WindowGrid windows, Error *error)
{
    size_t bytes = windows.count * (size_t)windows.context * sizeof(double);
    *evaluation = (Evaluation){.windows = windows, .losses = bytes <= system_available_memory() ? malloc(bytes) : NULL};
    return evaluation->losses ||
           refusal(error, "the losses of %zu windows of %d tokens need %zu MB, more than there is; lower eval.windows",
                   windows.count, windows.context, bytes / 1000000);
}

void evaluation_destroy(Evaluation *evaluation)
{
    free(evaluation->losses);
    *evaluation = (Evaluation){0};
}

static bool read_batch(const WindowGrid *windows, const TokenFile *tokens, size_t first, size_t count, Token *batch,
                       Error *error)
{
    size_t length = (size_t)windows->context + 1;
    for (size_t k = 0; k < count; k++)
        if (!token_file_read(tokens, (first + k) * windows->stride, length, batch + k * length, error))
            return false;
    return true;
}

static uint64_t target_bytes(const Tokenizer *tokenizer, const Token *batch, size_t count, size_t length)
{
    uint64_t bytes = 0;
    for (size_t k = 0; k < count; k++)
        for (size_t position = 1; position < length; position++)
            bytes += tokenizer_token_size(tokenizer, batch[k * length + position]);
    return bytes;
}

static void take_means(Evaluation *evaluation, Engine *engine, uint64_t bytes)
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
    size_t context = (size_t)windows->context, batch_size = 1 + BATCH_TOKENS / context, done = 0;
    Token *batch = allocate(batch_size * (context + 1), sizeof(Token));
    uint64_t bytes = 0;
    bool ok = true;
    while (ok && done < windows->count && !ranks_highest(ranks, stop && *stop)) {
        size_t count = windows->count - done < batch_size ? windows->count - done : batch_size;
        double *losses = evaluation->losses + done * context;
        ok = ranks_agree(ranks, read_batch(windows, tokens, done, count, batch, error), error) &&
             ranks_agree(ranks, engine->evaluate(engine, batch, (int)count, windows->context, losses, error), error);
        bytes += tokenizer ? target_bytes(tokenizer, batch, count, context + 1) : 0;
        done += count;
    }
    free(batch);
    evaluation->complete = ok && done == windows->count;
    if (evaluation->complete)
        take_means(evaluation, engine, bytes);
    return ok;
}
