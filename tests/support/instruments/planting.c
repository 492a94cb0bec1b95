/* The linker sends each call of engine_create here. HSLM_FAULT names the fault. */
#include <stdlib.h>

#include "tests/support/instruments/faults.h"

Engine *sound_engine_create(const EngineSpec *spec, size_t memory_limit, Error *error) __asm__("__real_engine_create");
Engine *faulty_engine_create(const EngineSpec *spec, size_t memory_limit, Error *error) __asm__("__wrap_engine_create");

Engine *faulty_engine_create(const EngineSpec *spec, size_t memory_limit, Error *error)
{
    Engine *engine = sound_engine_create(spec, memory_limit, error);
    const char *fault = getenv("HSLM_FAULT");
    if (engine && fault && !(engine->precision == PRECISION_F32 ? plant_fault_f32 : plant_fault_f64)(engine, fault))
        abort();
    return engine;
}
