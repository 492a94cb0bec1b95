#include "diagnose/fingerprints.h"

#include <string.h>

#include "base/memory.h"
#include "trainer/run_folder/metrics.h"
#include "trainer/trace/trace_file.h"

void fingerprints_add(Fingerprints *prints, int64_t step, const char *name, Digest digest)
{
    if ((prints->count & (prints->count - 1)) == 0) /* the capacity doubles whenever the count is a power of two */
        prints->items = reallocate(prints->items, 2 * prints->count + 1, sizeof *prints->items);
    Fingerprint *print = &prints->items[prints->count++];
    *print = (Fingerprint){step, .digest = digest};
    snprintf(print->name, sizeof print->name, "%s", name);
}

void fingerprints_add_line(void *prints, const cJSON *line)
{
    Hasher hasher = hasher_start();
    for (const cJSON *output = line; output; output = trace_next_output(line, output)) {
        const char *hex = json_text(output, "sha256");
        hasher_add(&hasher, hex, hex ? strlen(hex) : 0);
    }
    fingerprints_add(prints, event_step(line), json_text(line, "name"), hasher_finish(&hasher));
}

void fingerprints_destroy(Fingerprints *prints)
{
    free(prints->items);
}

/* The fingerprints of one step that are still to be compared. */
typedef struct {
    const Fingerprint *at, *end;
} StepOps;

/* Returns the step that begins at item `*index`, and moves the index past it. */
static StepOps next_step(const Fingerprints *prints, size_t *index)
{
    const Fingerprint *first = &prints->items[*index];
    while (*index < prints->count && prints->items[*index].step == first->step)
        ++*index;
    return (StepOps){first, prints->items + *index};
}

static bool has_op(StepOps ops, const char *name)
{
    while (ops.at < ops.end && strcmp(ops.at->name, name) != 0)
        ops.at++;
    return ops.at < ops.end;
}

static void note_first(OpDivergence *divergence, const Fingerprint *print, int only_in)
{
    if (divergence->first.name[0])
        return;
    divergence->first = *print;
    divergence->only_in = only_in;
}

/* Walks both steps in order, and skips each op that the other step lacks. */
static void search_step(OpDivergence *divergence, StepOps a, StepOps b)
{
    while (!divergence->found && (a.at < a.end || b.at < b.end)) {
        if (b.at < b.end && !has_op(a, b.at->name)) {
            note_first(divergence, b.at++, 1);
        } else if (b.at == b.end || strcmp(a.at->name, b.at->name) != 0) {
            note_first(divergence, a.at++, 0);
        } else if (digests_equal(&a.at->digest, &b.at->digest)) {
            a.at++;
            b.at++;
        } else {
            note_first(divergence, a.at, -1);
            divergence->shared = *a.at;
            divergence->found = true;
        }
    }
}

void find_op_divergence(OpDivergence *divergence, const Fingerprints *a, const Fingerprints *b)
{
    for (size_t i = 0, j = 0; !divergence->found && i < a->count && j < b->count;) {
        if (a->items[i].step < b->items[j].step)
            i++;
        else if (a->items[i].step > b->items[j].step)
            j++;
        else
            search_step(divergence, next_step(a, &i), next_step(b, &j));
    }
}
