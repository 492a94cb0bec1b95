/* Picks the build of the engine that has the spec's precision. */
#include "trainer/engine/engine.h"

Engine *instance_create_f32(const EngineSpec *spec, size_t memory_limit, Error *error);
Engine *instance_create_f64(const EngineSpec *spec, size_t memory_limit, Error *error);

Engine *engine_create(const EngineSpec *spec, size_t memory_limit, Error *error)
{
    if (real_precision(spec->precision) == PRECISION_F32)
        return instance_create_f32(spec, memory_limit, error);
    return instance_create_f64(spec, memory_limit, error);
}
