/* The input is a study file. A plan that is accepted is stored, and is then recognized as the same study. Nothing is
 * run. */
#include <unistd.h>

#include "study/plan/plan_store.h"
#include "tests/fuzz/fuzz.h"

/* `base` is the only file that reading a study opens. It must lie in the scratch folder. */
static bool leaves_scratch(const char *path)
{
    Error ignored;
    AUTO_JSON cJSON *study = json_read_file(path, &ignored);
    const char *base = json_text(study, "base");
    return base && strchr(base, '/');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char base[] = "{\"train\": {\"steps\": 100}, \"data\": {\"train\": \"notes.txt\"}}";
    static const char *const assignments[] = {"eval.every=5", "candidate.threads=2"};
    const char *path = scratch_file("input.json", data, size), *stored = scratch_path("study.json");
    if (leaves_scratch(path))
        return 0;
    scratch_file("release.json", base, strlen(base));
    unlink(stored);

    Plan plan;
    Error error = {0};
    PlanChanges changes = size % 2 ? (PlanChanges){"builtin", assignments, LENGTH(assignments)} : (PlanChanges){0};
    if (accepted(plan_read(&plan, path, &changes, &error), &error, path)) {
        CHECK_WORKS(plan_store(&plan, stored, &error), error);
        Digest first = plan.sha256;
        CHECK_WORKS(plan_store(&plan, stored, &error), error);
        CHECK(digests_equal(&first, &plan.sha256));
    }
    plan_destroy(&plan);
    return 0;
}
