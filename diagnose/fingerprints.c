#include "diagnose/fingerprints.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "trainer/run_folder/metrics.h"
#include "trainer/trace/trace_file.h"

void fingerprints_add(Fingerprints *prints, int64_t step, const char *name, Digest digest)
{
    if ((prints->count & (prints->count - 1)) == 0) /* room doubles at each power of two */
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

/* The items of one step. */
typedef struct {
    const Fingerprint *at, *end;
} Stretch;

static Stretch stretch_from(const Fingerprints *prints, size_t first)
{
    size_t end = first;
    while (end < prints->count && prints->items[end].step == prints->items[first].step)
        end++;
    return (Stretch){prints->items + first, prints->items + end};
}

static bool stretch_has(Stretch stretch, const char *name)
{
    while (stretch.at < stretch.end && strcmp(stretch.at->name, name) != 0)
        stretch.at++;
    return stretch.at < stretch.end;
}

static void note_first(Fork *fork, const Fingerprint *print, int only_in)
{
    if (fork->first.name[0])
        return;
    fork->first = *print;
    fork->only_in = only_in;
}

static void search_step(Fork *fork, Stretch a, Stretch b)
{
    while (!fork->found && (a.at < a.end || b.at < b.end)) {
        if (b.at < b.end && !stretch_has(a, b.at->name)) {
            note_first(fork, b.at++, 1);
        } else if (b.at == b.end || strcmp(a.at->name, b.at->name) != 0) {
            note_first(fork, a.at++, 0);
        } else if (digests_equal(&a.at->digest, &b.at->digest)) {
            a.at++;
            b.at++;
        } else {
            note_first(fork, a.at, -1);
            fork->shared = *a.at;
            fork->found = true;
        }
    }
}

void extend_fork(Fork *fork, const Fingerprints *a, const Fingerprints *b)
{
    for (size_t i = 0, j = 0; !fork->found && i < a->count && j < b->count;) {
        int64_t step_a = a->items[i].step, step_b = b->items[j].step;
        if (step_a != step_b) {
            ++*(step_a < step_b ? &i : &j);
            continue;
        }
        Stretch ours = stretch_from(a, i), theirs = stretch_from(b, j);
        search_step(fork, ours, theirs);
        i += (size_t)(ours.end - ours.at);
        j += (size_t)(theirs.end - theirs.at);
    }
}

Fork find_fork(const Fingerprints *a, const Fingerprints *b)
{
    Fork fork = {0};
    extend_fork(&fork, a, b);
    return fork.found ? fork : (Fork){0};
}
