#include "trainer/loop/batch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/math/random.h"

bool batch_create(Batch *batch, const Config *config, const TokenFile *tokens, Error *error)
{
    *batch = (Batch){tokens, (size_t)config->train.batch, (size_t)config->model.context + 1};
    if (tokens->count < batch->length)
        return refusal(
            error, "%s: %" PRIu64 " training tokens, but one window needs %zu; give more text or lower model.context",
            tokens->name, tokens->count, batch->length);
    batch->windows = malloc(batch->count * batch->length * sizeof *batch->windows);
    batch->starts = malloc(batch->count * sizeof *batch->starts);
    if (!batch->windows || !batch->starts)
        return refusal(error, "no memory for %zu windows of %zu tokens; lower train.batch", batch->count,
                       batch->length);
    return true;
}

void batch_destroy(Batch *batch)
{
    free(batch->windows);
    free(batch->starts);
}

bool batch_draw(Batch *batch, uint64_t stream, Error *error)
{
    if (batch->stream && batch->stream == stream)
        return true;
    batch->stream = 0;
    batch->next_stream = stream;
    for (size_t k = 0; k < batch->count; k++)
        batch->starts[k] = random_next(&batch->next_stream) % (batch->tokens->count - (batch->length - 1));
    TokenWindows windows = {batch->starts, batch->count, batch->length, batch->windows};
    if (!token_file_read_windows(batch->tokens, windows, error))
        return false;
    batch->stream = stream;
    return true;
}

static void draw_ahead(void *argument)
{
    Batch *batch = argument;
    Error ignored;
    batch_draw(batch, batch->next_stream, &ignored);
}

Work batch_drawing_ahead(Batch *batch)
{
    return (Work){draw_ahead, batch};
}
