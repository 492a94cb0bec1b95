#include "cli/config_flags.h"

#include "base/memory.h"
#include "trainer/config/config_keys.h"

static bool set_from_flag(Config *config, const Arguments *arguments, const char *flag, const char *key, Error *error)
{
    const char *text = flag_text(arguments, flag);
    return text ? config_set_text(config, key, text, error) : true;
}

/* Applies each KEY=VALUE of a repeated flag. */
static bool assign_each(Config *config, const Arguments *arguments, const char *flag, Error *error)
{
    for (int i = 0; flag_nth(arguments, flag, i); i++)
        if (!config_assign(config, flag_nth(arguments, flag, i), error))
            return false;
    return true;
}

bool config_from_flags(Config *config, const Arguments *arguments, Error *error)
{
    const char *name = flag_text(arguments, "--config"), *source = flag_text(arguments, "--data");
    *config = config_defaults();
    if (name && !config_load(config, name, NULL, error))
        return false;
    if (!set_from_flag(config, arguments, "--precision", "precision", error) ||
        !set_from_flag(config, arguments, "--backend", "backend", error) ||
        !set_from_flag(config, arguments, "--init", "train.init", error))
        return false;
    if (source && !config_replace_data(config, source, error))
        return false;
    return assign_each(config, arguments, "--set", error);
}

bool config_change_by_flags(Config *config, const Arguments *arguments, Error *error)
{
    return assign_each(config, arguments, "--change", error);
}

bool check_start_flags(const Arguments *arguments, Error *error)
{
    bool resumes = flag_given(arguments, "--resume"), inits = flag_given(arguments, "--init");
    if (resumes && inits)
        return refusal(error,
                       "--resume goes on with a run and --init starts a new one from its weights; give one of them");
    for (int i = 0; i < arguments->option_count; i++)
        if (arguments->options[i].flag->value && !arguments->options[i].value[0])
            return refusal(error, "%s is empty", arguments->options[i].flag->name);
    if (!resumes && !inits && !flag_given(arguments, "--config"))
        return refusal(error, "--config is needed, unless there is --resume or --init; try --config smoke.json");
    return true;
}

void print_config_keys(void)
{
    static const char *const changes[] = {[CHANGE_IN_BRANCH] = "in a branch",
                                          [CHANGE_ANY_TIME] = "yes",
                                          [CHANGE_NEVER] = "no",
                                          [CHANGE_IF_SAME_TOKENS] = "if the tokens are the same, or in a branch"};
    puts("| Key | Default | Value | Meaning | May change on resume |\n| --- | --- | --- | --- | --- |");
    for (const ConfigKey *key = config_keys; key->name; key++) {
        AUTO_FREE char *range = key_range_text(key);
        printf("| `%s` | %s", key->name, key->default_text[0] ? key->default_text : "empty");
        if (key->llama_default_text)
            printf(" (llama: %s)", key->llama_default_text);
        printf(" | %s | %s | %s |\n", range, key->help, changes[key->change]);
    }
}
