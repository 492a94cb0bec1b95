#include "trainer/infer/generation.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tokenizer/detokenizer.h"
#include "tokenizer/prompt.h"
#include "trainer/infer/predictor.h"

typedef struct {
    Generation *generation;
    const GenerationRequest *request;
    Detokenizer detokenizer;
    Predictor predictor;
    Sampler *sampler;
} Writer;

static bool say(Writer *writer, Token token, Error *error)
{
    Generation *generation = writer->generation;
    Listener *listener = writer->request->listener;
    char *text = detokenizer_next(&writer->detokenizer, token);
    size_t size = strlen(text);
    generation->text = reallocate(generation->text, generation->text_size + size + 1, 1);
    memcpy(generation->text + generation->text_size, text, size + 1);
    generation->text_size += size;
    bool ok = !listener || listener->hear(listener, text, error);
    free(text);
    return ok;
}

static bool go_on(Writer *writer, Error *error)
{
    Generation *generation = writer->generation;
    while ((int64_t)generation->drawn.count < writer->request->tokens) {
        const double *logits = predictor_logits(&writer->predictor, error);
        if (!logits)
            return false;
        Token token = sampler_draw(writer->sampler, logits);
        token_list_add(&generation->drawn, &token, 1);
        if (token == TOKEN_EOS && ++generation->documents == writer->request->documents)
            break;
        if (!say(writer, token, error))
            return false;
        predictor_add(&writer->predictor, token);
    }
    return true;
}

bool generate(Generation *generation, const GenerationRequest *request, Error *error)
{
    *generation = (Generation){.prompt = prompt_encode(request->tokenizer, request->prompt), .text = copy_text("")};
    TokenList *prompt = &generation->prompt;
    Writer writer = {generation, request, {request->tokenizer}};
    for (size_t i = 0; i < prompt->count; i++)
        if (!say(&writer, prompt->items[i], error))
            return false;
    if (!prompt->count) /* in training, what comes before a document is the end of another */
        *token_list_extend(prompt, 1) = TOKEN_EOS;

    writer.predictor = predictor_create(request->engine, request->model, prompt->items, prompt->count);
    writer.sampler = sampler_create(request->sampling, request->model->vocab);
    bool ok = go_on(&writer, error);
    sampler_destroy(writer.sampler);
    predictor_destroy(&writer.predictor);
    return ok;
}

void generation_destroy(Generation *generation)
{
    free(generation->prompt.items);
    free(generation->drawn.items);
    free(generation->text);
}
