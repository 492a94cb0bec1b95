#include "trainer/infer/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The engine returns logits for every new position, though we need only the last position's. A long prompt therefore
 * goes to it in pieces, which bounds the memory for them. */
enum { POSITIONS_AT_ONCE = 16 };

Predictor predictor_create(Engine *engine, const ModelSpec *model)
{
    return (Predictor){
        .engine = engine,
        .context = model->context,
        .vocab = model->vocab,
        .window = allocate((size_t)model->context, sizeof(Token)),
        .logits = allocate((size_t)POSITIONS_AT_ONCE * (size_t)model->vocab, sizeof(double)),
    };
}

void predictor_destroy(Predictor *predictor)
{
    free(predictor->window);
    free(predictor->logits);
}

void predictor_set(Predictor *predictor, const Token *text, size_t count)
{
    int length = count < (size_t)predictor->context ? (int)count : predictor->context, same = 0;
    text += count - (size_t)length;
    while (same < predictor->cached && same < length - 1 && predictor->window[same] == text[same])
        same++;
    memcpy(predictor->window, text, (size_t)length * sizeof *text);
    predictor->length = length;
    predictor->cached = same;
}

void predictor_add(Predictor *predictor, Token token)
{
    if (predictor->length == predictor->context) {
        int kept = (predictor->context - 1) / 2;
        memmove(predictor->window, predictor->window + predictor->length - kept, (size_t)kept * sizeof token);
        predictor->length = kept;
        predictor->cached = 0; /* the kept tokens have new positions, so their keys and values are stale */
    }
    predictor->window[predictor->length++] = token;
}

const double *predictor_logits(Predictor *predictor, Error *error)
{
    Engine *engine = predictor->engine;
    const double *last = predictor->logits;
    while (predictor->cached < predictor->length) {
        int first = predictor->cached, left = predictor->length - first;
        int count = left < POSITIONS_AT_ONCE ? left : POSITIONS_AT_ONCE;
        if (!engine->logits(engine, predictor->window, first, first + count, predictor->logits, error))
            return NULL;
        predictor->cached += count;
        last = predictor->logits + (size_t)(count - 1) * (size_t)predictor->vocab;
    }
    for (int token = 0; token < predictor->vocab; token++)
        if (!isfinite(last[token])) {
            error_set(error, ERROR_FAILED,
                      "the model's logits are not finite; its weights may have diverged, so try an earlier state");
            return NULL;
        }
    return last;
}
