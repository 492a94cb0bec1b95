/* The input is a T27S file. It is read as it is, and again with its count mended and its digest left out. One that
 * loads is written, and reads back as the same. */
#include "trainer/checkpoint/t27s.h"

#include "tests/fuzz/fuzz.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/checkpoint/tensor_stream.h"

enum { HEADER_SIZE = 64, COUNT_AT = 12, DIGEST_AT = 52, PARAMETER_SIZE = TENSOR_GROUPS * sizeof(double) };

/* The file has no shape, so its parameters are one tensor. */
static Engine *engine_of(const StateFile *file)
{
    ParamTensor *param = allocate(1, sizeof *param);
    param->size = file->parameters;
    return idle_engine_create((Layout){param, 1, file->parameters}, PRECISION_F64);
}

static void check_reads_back(const StateFile *file, Engine *engine)
{
    const char *path = scratch_path("written.t27s");
    FILE *stream = fopen(path, "wbe");
    CHECK(stream);
    Error error;
    CHECK_WORKS(t27s_write(stream, &file->state, engine, &error), error);
    CHECK(fclose(stream) == 0);

    Digest written = tensors_digest_with_moments(engine);
    StateFile again;
    CHECK_WORKS(state_open(&again, path, &error) && state_load(&again, engine, MODEL_WITH_OPTIMIZER, &error), error);
    Digest loaded = tensors_digest_with_moments(engine);
    Schedule was = file->state.schedule, now = again.state.schedule;
    CHECK(digests_equal(&written, &loaded) && again.state.window_stream == file->state.window_stream);
    CHECK(now.step == was.step && now.beta1_power == was.beta1_power && now.beta2_power == was.beta2_power);
    state_close(&again);
}

static void read_t27s(const void *bytes, size_t size)
{
    const char *path = scratch_file("input.t27s", bytes, size);
    StateFile file;
    Error error = {0};
    if (!accepted(state_open(&file, path, &error), &error, path))
        return;
    CHECK(is_state_file(path));
    if (size >= 4 && memcmp(bytes, "T27S", 4) == 0) {
        CHECK(size == HEADER_SIZE + file.parameters * PARAMETER_SIZE);
        Engine *engine = engine_of(&file);
        if (accepted(state_load(&file, engine, MODEL_WITH_OPTIMIZER, &error), &error, path))
            check_reads_back(&file, engine);
        engine->destroy(engine);
    }
    state_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_t27s(data, size);
    if (size < HEADER_SIZE)
        return 0;
    uint32_t count = (uint32_t)((size - HEADER_SIZE) / PARAMETER_SIZE);
    char *mended = memcpy(allocate(size, 1), data, size);
    memcpy(mended + COUNT_AT, &count, sizeof count);
    memset(mended + DIGEST_AT, 0, sizeof(uint64_t));
    read_t27s(mended, HEADER_SIZE + (size_t)count * PARAMETER_SIZE);
    free(mended);
    return 0;
}
