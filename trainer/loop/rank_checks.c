#include "trainer/loop/rank_checks.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/version.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/config/config_keys.h"

typedef struct {
    const Ranks *ranks;
    Error *error;
} Check;

PRINTF_LIKE(4) static bool same(Check check, const char *what, const char *advice, const char *format, ...)
{
    ConfigText own = "", first;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(own, sizeof own, format, arguments);
    va_end(arguments);
    memcpy(first, own, sizeof first);
    ranks_copy_from_first(check.ranks, first, sizeof first);
    bool ok = strcmp(own, first) == 0 ||
              refusal(check.error, "its %s is %s, but rank 0's is %s; %s", what, own, first, advice);
    return ranks_agree(check.ranks, ok, check.error);
}

/* Where the data and the first weights lie may differ between machines; their hashes are compared instead. */
static bool same_config(Check check, const Config *own)
{
    Config first = *own;
    ranks_copy_from_first(check.ranks, &first, sizeof first);
    const ConfigKey *key = config_keys;
    while (key->name && (key->type == KEY_PATH || key->type == KEY_SOURCE || !key_differs(key, &first, own)))
        key++;
    if (key->name) {
        refuse_change(key, "rank 0", &first, own, check.error);
        error_append(check.error, "; give all ranks the same config and flags");
    }
    return ranks_agree(check.ranks, !key->name, check.error);
}

/* The program comes first, since a Config is sent as it lies in memory. Each rank makes the update for itself, and only
 * the cpu back end gives the same bits on unlike machines. */
bool run_check_ranks_alike(const Run *run, Error *error)
{
    static const char *const same_data = "give all machines the same data";
    const State *state = &run->state;
    Check check = {run->ranks, error};
    Digest tensors = tensors_digest_with_moments(run->engine);
    return ranks_agree(run->ranks, run->engine->check(run->engine, error), error) &&
           same(check, "hslm", "install one build on all machines", "%s (commit %s, numerics version %d)", hslm_version,
                hslm_commit, NUMERICS_VERSION) &&
           same(check, "folder", "give all ranks the same --out, or set HSLM_ALONE=1 for a run on each", "%s",
                run->folder ? run->folder : "a new one") &&
           same_config(check, &state->config) && same(check, "data.train", same_data, "%s", state->train_sha256.hex) &&
           same(check, "data.valid", same_data, "%s", state->valid_sha256.hex) &&
           same(check, "state", "all ranks must see the same run folder, and the same state to start from",
                "of step %" PRId64 " (tensors %.16s, windows %016" PRIx64 ")", state->schedule.step, tensors.hex,
                state->window_stream) &&
           (state->config.backend == BACKEND_CPU ||
            same(check, "isa", "use like machines, or --backend cpu", "%s", run->engine->isa));
}

bool run_check_ranks_still_alike(const Run *run, Error *error)
{
    if (!run->ranks)
        return true;
    Digest digest = tensors_digest(run->engine);
    bool alike = same((Check){run->ranks, error}, "weights' digest",
                      "use like machines and libraries, or --backend cpu", "%s", digest.hex);
    if (!alike)
        error->kind = ERROR_FAILED;
    return alike;
}
