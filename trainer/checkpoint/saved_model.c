#include "trainer/checkpoint/saved_model.h"

#include <stdlib.h>

#include "base/os/system.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/config/config_keys.h"

Engine *engine_for(const Config *config, ModelParts parts, Error *error)
{
    EngineSpec spec = config_engine_spec(config);
    if (parts == MODEL_WEIGHTS) {
        spec.batch = 0;
        spec.shards = 1;
    }
    return engine_create(&spec, system_available_memory(), error);
}

Engine *engine_on_ranks(const Config *config, const Ranks *ranks, Error *error)
{
    EngineSpec spec = config_engine_spec(config);
    spec.ranks = ranks;
    return engine_create(&spec, system_available_memory(), error);
}

static bool replace_merges(SavedModel *model, const Config *changes, Error *error)
{
    if (!changes || !key_is_given(config_key_named("data.merges"), changes) || !changes->data.merges[0])
        return true;
    tokenizer_destroy(model->file.state.tokenizer);
    const Tokenizer *tokenizer = model->file.state.tokenizer = tokenizer_read(changes->data.merges, error);
    return tokenizer &&
           (tokenizer_vocab(tokenizer) <= (size_t)model->config.model.vocab ||
            refusal(error, "%s: these merges make %zu ids, but the model has %d; give those that it was trained with",
                    changes->data.merges, tokenizer_vocab(tokenizer), model->config.model.vocab));
}

bool saved_model_require_tokenizer(const SavedModel *model, Error *error)
{
    const Tokenizer *tokenizer = model->file.state.tokenizer;
    return (tokenizer && tokenizer_vocab(tokenizer) <= (size_t)model->config.model.vocab) ||
           refusal(error,
                   "%s holds no merges that turn its tokens into text; give those that encoded its data with --set "
                   "data.merges=FILE",
                   model->file.path);
}

bool saved_model_open(SavedModel *model, const char *path, const Config *changes, ModelParts parts, Error *error)
{
    model->engine = NULL;
    if (!state_open(&model->file, path, error))
        return false;
    model->config = model->file.state.config;
    model->config.backend = BACKEND_CPU;
    if (changes)
        config_overlay(&model->config, changes);
    if (state_check_shape(&model->file, &model->config, error) && config_finish(&model->config, error) &&
        replace_merges(model, changes, error))
        model->engine = engine_for(&model->config, parts, error);
    if (model->engine && state_load(&model->file, model->engine, parts == MODEL_WEIGHTS ? 1 : TENSOR_GROUPS, error))
        return true;
    saved_model_close(model);
    return false;
}

void saved_model_close(SavedModel *model)
{
    if (model->engine)
        model->engine->destroy(model->engine);
    model->engine = NULL;
    state_close(&model->file);
}
