/* The input is a config file, or if it begins with "=", what follows --set. A config that is accepted reads back from
 * its config.json as the same. */
#include "trainer/config/config.h"

#include "tests/fuzz/fuzz.h"

static bool read_input(Config *config, const uint8_t *data, size_t size)
{
    Error error = {0};
    if (!size || data[0] != '=') {
        const char *path = scratch_file("input.json", data, size);
        return accepted(config_read(config, path, &error), &error, path);
    }
    char *assignment = strndup((const char *)data + 1, size - 1);
    *config = config_defaults();
    bool ok = accepted(config_assign(config, assignment, &error), &error, "");
    free(assignment);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Config config, again;
    Error error = {0};
    if (!read_input(&config, data, size) || !accepted(config_finish(&config, &error), &error, ""))
        return 0;
    cJSON *written = config_to_json(&config);
    const char *path = scratch_path("config.json");
    CHECK_WORKS(json_write_file(path, written, &error), error);
    CHECK_WORKS(config_read(&again, path, &error) && config_finish(&again, &error), error);
    check_same_json(written, config_to_json(&again));
    return 0;
}
