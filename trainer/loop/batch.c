#include "trainer/loop/batch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/math/random.h"
#include "base/memory.h"

Token *allocate_windows(const Config *config, const TokenFile *tokens, Error *error)
{
    int length = config->model.context + 1;
    if (tokens->count < (uint64_t)length) {
        error_set(error, ERROR_REFUSED,
                  "%s: %" PRIu64 " training tokens, but one window needs %d; give more text or lower model.context",
                  tokens->name, tokens->count, length);
        return NULL;
    }
    Token *windows = malloc((size_t)config->train.batch * (size_t)length * sizeof *windows);
    if (!windows)
        error_set(error, ERROR_REFUSED, "no memory for %d windows of %d tokens; lower train.batch", config->train.batch,
                  length);
    return windows;
}

bool draw_windows(const Config *config, const TokenFile *tokens, uint64_t *stream, Token *windows, Error *error)
{
    size_t context = (size_t)config->model.context, count = (size_t)config->train.batch;
    AUTO_FREE uint64_t *starts = allocate(count, sizeof *starts);
    for (size_t k = 0; k < count; k++)
        starts[k] = random_next(stream) % (tokens->count - context);
    return token_file_read_windows(tokens, (TokenWindows){starts, count, context + 1, windows}, error);
}
