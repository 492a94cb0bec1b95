#include "cli/config_flags.h"

#include <stdio.h>
#include <stdlib.h>

#include "trainer/config/config_keys.h"

static bool set_from_flag(Config *config, const Arguments *arguments, const char *flag, const char *key, Error *error)
{
    return !flag_given(arguments, flag) || config_set_text(config, key, flag_text(arguments, flag), error);
}

bool config_from_flags(Config *config, const Arguments *arguments, Error *error)
{
    const char *name = flag_text(arguments, "--config"), *source = flag_text(arguments, "--data");
    *config = config_defaults();
    bool ok = (!name || config_load(config, name, NULL, error)) &&
              set_from_flag(config, arguments, "--precision", "precision", error) &&
              set_from_flag(config, arguments, "--backend", "backend", error) &&
              set_from_flag(config, arguments, "--init", "train.init", error) &&
              (!source || config_replace_data(config, source, error));
    for (int i = 0; ok && flag_nth(arguments, "--set", i); i++)
        ok = config_assign(config, flag_nth(arguments, "--set", i), error);
    return ok;
}

bool config_change_by_flags(Config *config, const Arguments *arguments, Error *error)
{
    bool ok = true;
    for (int i = 0; ok && flag_nth(arguments, "--change", i); i++)
        ok = config_assign(config, flag_nth(arguments, "--change", i), error);
    return ok;
}

bool check_start_flags(const Arguments *arguments, Error *error)
{
    bool has_start =
        flag_given(arguments, "--config") || flag_given(arguments, "--resume") || flag_given(arguments, "--init");
    if (flag_given(arguments, "--resume") && flag_given(arguments, "--init"))
        return refusal(error,
                       "--resume goes on with a run and --init starts a new one from its weights; give one of them");
    for (int i = 0; i < arguments->option_count; i++)
        if (arguments->options[i].flag->value && !arguments->options[i].value[0])
            return refusal(error, "%s is empty", arguments->options[i].flag->name);
    return has_start ||
           refusal(error, "--config is needed, unless there is --resume or --init; try --config smoke.json");
}

void print_config_keys(void)
{
    static const char *const changes[] = {[CHANGE_IN_BRANCH] = "in a branch",
                                          [CHANGE_ANY_TIME] = "yes",
                                          [CHANGE_NEVER] = "no",
                                          [CHANGE_IF_SAME_TOKENS] = "if the tokens are the same, or in a branch"};
    puts("| Key | Default | Value | Meaning | May change on resume |\n| --- | --- | --- | --- | --- |");
    for (const ConfigKey *key = config_keys; key->name; key++) {
        char *range = key_range_text(key);
        printf("| `%s` | %s", key->name, key->default_text[0] ? key->default_text : "empty");
        if (key->llama_default_text)
            printf(" (llama: %s)", key->llama_default_text);
        printf(" | %s | %s | %s |\n", range, key->help, changes[key->change]);
        free(range);
    }
}
