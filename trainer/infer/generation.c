#include "trainer/infer/generation.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tokenizer/detokenizer.h"
#include "tokenizer/prompt.h"
#include "trainer/infer/predictor.h"

/* Appends a token's text to the generation, and passes it to the listener if there is one. */
static bool emit(Generation *generation, Detokenizer *detokenizer, Token token, Listener *listener, Error *error)
{
    AUTO_FREE char *text = detokenizer_next(detokenizer, token);
    size_t size = strlen(text);
    generation->text = reallocate(generation->text, generation->text_size + size + 1, 1);
    memcpy(generation->text + generation->text_size, text, size + 1);
    generation->text_size += size;
    if (!listener)
        return true;
    return listener->hear(listener, text, error);
}

static bool continue_prompt(Generation *generation, const GenerationRequest *request, Error *error)
{
    TokenList *prompt = &generation->prompt;
    Detokenizer detokenizer = {request->tokenizer};
    for (size_t i = 0; i < prompt->count; i++)
        if (!emit(generation, &detokenizer, prompt->items[i], request->listener, error))
            return false;
    Token eos = tokenizer_eos(request->tokenizer);
    if (!prompt->count) /* in training, each document follows the EOS of the one before */
        token_list_add(prompt, &eos, 1);

    AUTO(predictor_destroy)
    Predictor predictor = predictor_create(request->engine, request->model, prompt->items, prompt->count);
    AUTO_FREE Sampler *sampler = sampler_create(request->sampling, request->model->vocab);
    while ((int64_t)generation->drawn.count < request->tokens) {
        const double *logits = predictor_logits(&predictor, error);
        if (!logits)
            return false;
        Token token = sampler_draw(sampler, logits);
        token_list_add(&generation->drawn, &token, 1);
        if (token == eos && ++generation->documents == request->documents)
            break;
        if (!emit(generation, &detokenizer, token, request->listener, error))
            return false;
        predictor_add(&predictor, token);
    }
    return true;
}

typedef struct {
    Generation *generation;
    const GenerationRequest *request;
    Error *error;
    bool succeeded;
} GenerationCall;

static void lead_generation(void *argument)
{
    GenerationCall *call = argument;
    call->succeeded = continue_prompt(call->generation, call->request, call->error);
}

bool generate(Generation *generation, const GenerationRequest *request, Error *error)
{
    *generation = (Generation){.prompt = prompt_encode(request->tokenizer, request->prompt), .text = copy_text("")};
    GenerationCall call = {generation, request, error};
    team_run(request->engine->team, (Work){lead_generation, &call});
    return call.succeeded;
}

void generation_destroy(Generation *generation)
{
    free(generation->prompt.items);
    free(generation->drawn.items);
    free(generation->text);
}
