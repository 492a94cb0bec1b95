/* An engine that stores tensors and computes nothing, so that fuzzing a reader spends no time in the kernels. This
 * engine_create replaces the real one in the fuzz targets. */
#include "tests/fuzz/fuzz.h"

enum { PARAMETERS_MAX = 1 << 14 };

typedef struct {
    Engine engine;
    char values[]; /* the groups, one after another */
} IdleEngine;

static char *place_of(Engine *engine, TensorGroup group, size_t offset, size_t count)
{
    size_t parameters = engine->layout.parameters;
    CHECK(group < TENSOR_GROUPS && offset <= parameters && count <= parameters - offset);
    return ((IdleEngine *)engine)->values + (group * parameters + offset) * precision_bytes(engine->precision);
}

static void read_values(Engine *engine, TensorGroup group, size_t offset, size_t count, void *values)
{
    memcpy(values, place_of(engine, group, offset, count), count * precision_bytes(engine->precision));
}

static void write_values(Engine *engine, TensorGroup group, size_t offset, size_t count, const void *values)
{
    memcpy(place_of(engine, group, offset, count), values, count * precision_bytes(engine->precision));
}

static void requantize(Engine *engine)
{
}

static bool check(Engine *engine, Error *error)
{
    return true;
}

static void destroy(Engine *engine)
{
    layout_destroy(&engine->layout);
    free(engine);
}

Engine *idle_engine_create(Layout layout, Precision precision)
{
    Engine *engine = allocate(1, sizeof(IdleEngine) + TENSOR_GROUPS * layout.parameters * precision_bytes(precision));
    *engine = (Engine){.precision = precision,
                       .layout = layout,
                       .read = read_values,
                       .write = write_values,
                       .requantize = requantize,
                       .check = check,
                       .destroy = destroy};
    return engine;
}

Engine *engine_create(const EngineSpec *spec, size_t memory_limit, Error *error)
{
    Layout layout = layout_create(&spec->model);
    if (layout.parameters <= PARAMETERS_MAX)
        return idle_engine_create(layout, spec->precision);
    layout_destroy(&layout);
    error_set(error, ERROR_REFUSED, "too large a shape to fuzz");
    return NULL;
}
