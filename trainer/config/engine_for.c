#include "trainer/config/engine_for.h"

#include "base/os/system.h"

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
