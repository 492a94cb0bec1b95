#include "base/suggestion.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_NAME = 63 };

static bool alike(char a, char b)
{
    return strncasecmp(&a, &b, 1) == 0;
}

/* Counts the insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a), cols = strlen(b), cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    if (rows > LONGEST_NAME || cols > LONGEST_NAME)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= cols; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t replaced = cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]);
            cost[i][j] = MIN(replaced, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][cols];
}

/* Returns what follows the last dot, such as "lr" of "optimizer.lr". */
static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

Suggestion suggestion_start(const char *typed)
{
    return (Suggestion){.typed = typed, .distance = MIN(1 + strlen(typed) / 4, 3) + 1};
}

void suggestion_offer(Suggestion *suggestion, const char *name)
{
    size_t distance = edit_distance(suggestion->typed, name);
    bool wrong_section = strcmp(last_part(suggestion->typed), last_part(name)) == 0;
    /* The user may have added to a name, as in "batch_size" for "batch". */
    bool has_suffix = strlen(name) > 3 && strncmp(suggestion->typed, name, strlen(name)) == 0;
    if (wrong_section || has_suffix)
        distance = MIN(distance, wrong_section ? 1u : 2u);
    if (distance < suggestion->distance) {
        suggestion->distance = distance;
        suggestion->nearest = name;
    }
}

void suggestion_append(const Suggestion *suggestion, const char *otherwise, Error *error)
{
    if (suggestion->nearest)
        error_append(error, "; did you mean \"%s\"?", suggestion->nearest);
    else
        error_append(error, "; %s", otherwise);
}
