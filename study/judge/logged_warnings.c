#include "study/judge/logged_warnings.h"

#include <ctype.h>
#include <inttypes.h>

enum { NAMED_RUNS_MAX = 6 };

/* The runs that logged one code. */
typedef struct {
    size_t of_arm[ARMS], count;
    char names[NAMED_RUNS_MAX][48];
    bool messages_differ; /* from that of the first run */
} Sharers;

static bool starts_path(const char *word)
{
    const char *scheme_end = word;
    while (isalpha((unsigned char)*scheme_end))
        scheme_end++;
    return word[0] == '/' || strncmp(scheme_end, "://", 3) == 0;
}

/* A folder's name may hold spaces and commas, so a path is taken to go on up to the last slash before the next path. */
static const char *last_name(const char *path)
{
    const char *name = path;
    for (const char *at = path; *at; at++) {
        if (strchr(" (\"", *at) && starts_path(at + 1))
            break;
        if (*at == '/')
            name = at + 1;
    }
    return name;
}

char *without_folders(const char *message)
{
    char *text = allocate(strlen(message) + 1, 1), *end = text;
    for (const char *at = message; *at;) {
        bool starts_word = at == message || strchr(" (\"=", at[-1]);
        if (starts_word && starts_path(at) && last_name(at) != at)
            at = last_name(at);
        else
            *end++ = *at++;
    }
    return text;
}

const char *message_with_code(const cJSON *warnings, const char *code)
{
    const cJSON *warning;
    cJSON_ArrayForEach (warning, warnings)
        if (json_text(warning, "code") && strcmp(json_text(warning, "code"), code) == 0)
            return json_text(warning, "message");
    return NULL;
}

static void add_sharer(Sharers *sharers, const Evidence *evidence, Arm arm, uint64_t seed)
{
    sharers->of_arm[arm]++;
    if (sharers->count++ >= NAMED_RUNS_MAX)
        return;
    char *name = sharers->names[sharers->count - 1];
    if (evidence->seed_count == 1)
        snprintf(name, sizeof *sharers->names, "the %s", arm_names[arm]);
    else
        snprintf(name, sizeof *sharers->names, "%s-%" PRIu64, arm_names[arm], seed);
}

static Sharers sharers_of(const Evidence *evidence, const char *code, const char *example)
{
    Sharers sharers = {0};
    for (const SeedRuns *paired = evidence->seeds; paired < evidence->seeds + evidence->seed_count; paired++)
        for (Arm arm = 0; arm < evidence->arm_count; arm++) {
            const char *message = message_with_code(paired->runs[arm].metrics.warnings, code);
            if (!message)
                continue;
            add_sharer(&sharers, evidence, arm, paired->seed);
            AUTO_FREE char *own = without_folders(message);
            sharers.messages_differ |= strcmp(own, example) != 0;
        }
    return sharers;
}

/* Appends item `index` of `count` to a list such as "a, b and c". */
static void extend_list(char **list, const char *item, size_t index, size_t count)
{
    AUTO_FREE char *before = *list;
    const char *last_or_middle = index + 1 == count ? " and " : ", ";
    *list = format_text("%s%s%s", before, index ? last_or_middle : "", item);
}

static char *list_of_runs(const Sharers *sharers)
{
    char *list = copy_text("");
    for (size_t i = 0; i < sharers->count && i < NAMED_RUNS_MAX; i++)
        extend_list(&list, sharers->names[i], i, sharers->count);
    if (sharers->count > NAMED_RUNS_MAX) {
        AUTO_FREE char *others = format_text("%zu more", sharers->count - NAMED_RUNS_MAX);
        extend_list(&list, others, sharers->count - 1, sharers->count);
    }
    return list;
}

/* Names whole arms where it can, and otherwise the runs. */
static char *name_sharers(const Sharers *sharers, const Evidence *evidence)
{
    size_t whole_arms = 0;
    for (Arm arm = 0; arm < evidence->arm_count; arm++)
        whole_arms += sharers->of_arm[arm] == evidence->seed_count;
    if (whole_arms == evidence->arm_count)
        return copy_text(sharers->count == 2 ? "both runs" : "every run");
    if (evidence->seed_count == 1 || whole_arms * evidence->seed_count != sharers->count)
        return list_of_runs(sharers);
    char *list = copy_text("every run of the ");
    size_t index = 0;
    for (Arm arm = 0; arm < evidence->arm_count; arm++)
        if (sharers->of_arm[arm])
            extend_list(&list, arm_names[arm], index++, whole_arms);
    return list;
}

/* `message` is that of the first run that has the code. */
static void report_shared(const Evidence *evidence, const char *code, const char *message, Reporter *reporter)
{
    AUTO_FREE char *example = without_folders(message);
    Sharers sharers = sharers_of(evidence, code, example);
    AUTO_FREE char *runs = name_sharers(&sharers, evidence);
    if (sharers.messages_differ)
        report_warning(reporter, code, "In %s, for example in %s: %s.", runs, sharers.names[0], example);
    else
        report_warning(reporter, code, "In %s: %s.", runs, example);
}

static void report_new_codes(const Evidence *evidence, const RunRecord *run, Reporter *reporter)
{
    const cJSON *warning;
    cJSON_ArrayForEach (warning, run->metrics.warnings) {
        const char *code = json_text(warning, "code"), *message = json_text(warning, "message");
        if (code && message && !message_with_code(reporter->warnings, code))
            report_shared(evidence, code, message, reporter);
    }
}

void warn_of_runs(const Evidence *evidence, Reporter *reporter)
{
    for (size_t i = 0; i < evidence->seed_count; i++)
        for (Arm arm = 0; arm < evidence->arm_count; arm++)
            report_new_codes(evidence, &evidence->seeds[i].runs[arm], reporter);
}
