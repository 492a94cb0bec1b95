/* `hslm --version`: prints what this build contains. */
#include "base/os/module.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/output.h"
#include "kernels/cpu/isa.h"
#include "trainer/config/config.h"

static int run(const Arguments *arguments, Error *error)
{
    Isa isa;
    if (!isa_choose(&isa, error))
        return error->kind;
    const char *backends[] = {backend_name(BACKEND_CPU), backend_name(BACKEND_OPENBLAS), backend_name(BACKEND_CUDA)};
    int backend_count = module_is_installed("cuda-f32.so") ? 3 : 2;
    bool mpi = module_is_installed("mpi.so");

    if (!flag_given(arguments, "--json")) {
        printf("hslm %s (commit %s)\nback ends:", hslm_version, hslm_commit);
        for (int i = 0; i < backend_count; i++)
            printf(" %s", backends[i]);
        printf("\nMPI: %s\nISA: %s\n", mpi ? "yes" : "no", isa_name(isa));
        return 0;
    }
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "version", hslm_version);
    cJSON_AddStringToObject(result, "commit", hslm_commit);
    cJSON_AddItemToObject(result, "backends", cJSON_CreateStringArray(backends, backend_count));
    cJSON_AddBoolToObject(result, "mpi", mpi);
    cJSON_AddStringToObject(result, "isa", isa_name(isa));
    return exit_status(print_and_delete(arguments, result), error);
}

const Command version_command = {
    .name = "--version",
    .summary = "the version, the commit, the back ends and MPI that were built, and this machine's code path",
    .example = "hslm --version --json",
    .flags = (const Flag[]){JSON_FLAG, {0}},
    .run = run,
};
