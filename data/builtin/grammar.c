#include "data/builtin/grammar.h"

#include <ctype.h>

#include "base/math/random.h"
#include "base/memory.h"

/* A hash of a name that ignores case. */
static uint64_t name_key(const char *name, size_t length)
{
    uint64_t key = 1;
    for (size_t i = 0; i < length; i++)
        key = key * 131 + ((unsigned char)name[i] | 0x20u);
    return key;
}

/* Returns what follows the next `separator`, or NULL. */
static const char *after(const char *text, char separator)
{
    const char *found = strchr(text, separator);
    return found ? found + 1 : NULL;
}

Grammar grammar_create(const GrammarRule *rules)
{
    Grammar grammar = {rules};
    while (rules[grammar.rule_count].names)
        grammar.rule_count++;
    grammar.choices = allocate(grammar.rule_count, sizeof *grammar.choices);
    grammar.names = hash_table_create(4 * grammar.rule_count);
    for (size_t i = 0; i < grammar.rule_count; i++) {
        uint64_t field = 0;
        for (const char *name = rules[i].names; name; name = after(name, '/'))
            *hash_table_at(&grammar.names, name_key(name, strcspn(name, "/"))) = i << 8 | field++;
        Choices *list = &grammar.choices[i];
        for (const char *choice = rules[i].choices; choice; choice = after(choice, '|')) {
            list->choices = reallocate(list->choices, list->count + 1, sizeof *list->choices);
            list->choices[list->count++] = choice;
        }
    }
    return grammar;
}

void grammar_destroy(Grammar *grammar)
{
    for (size_t i = 0; i < grammar->rule_count; i++)
        free(grammar->choices[i].choices);
    free(grammar->choices);
    hash_table_destroy(&grammar->names);
    free(grammar->text);
}

static void append(Grammar *grammar, const char *bytes, size_t size)
{
    if (grammar->size + size + 1 > grammar->room) {
        grammar->room = 2 * (grammar->size + size + 1);
        grammar->text = reallocate(grammar->text, grammar->room, 1);
    }
    char *end = grammar->text + grammar->size;
    bool follows_article = grammar->size >= 3 && end[-1] == ' ' && (end[-2] | 0x20) == 'a' && (end[-3] | 0x20) < 'a';
    if (size && follows_article && strchr("aeiou", bytes[0])) {
        end[-1] = 'n';
        grammar->text[grammar->size++] = ' ';
    }
    memcpy(grammar->text + grammar->size, bytes, size);
    grammar->size += size;
}

static const char *draw(Grammar *grammar, size_t rule)
{
    Choices *list = &grammar->choices[rule];
    if (!list->drawn || grammar->rules[rule].draw == EACH_TIME)
        list->drawn = list->choices[(random_next(&grammar->random) >> 32) * list->count >> 32];
    return list->drawn;
}

/* Appends one field of one choice, with the rules in it expanded. */
static void expand(Grammar *grammar, const char *text)
{
    for (;;) {
        size_t plain = strcspn(text, "{/|");
        append(grammar, text, plain);
        if (text[plain] != '{')
            return;
        const char *name = text + plain + 1;
        size_t length = strcspn(name, "}"), start = grammar->size;
        uint64_t found = hash_table_get(&grammar->names, name_key(name, length));
        if (!found) /* an unknown name is a bug in the rules, which the tests would catch */
            abort();
        const char *choice = draw(grammar, found >> 8);
        for (uint64_t field = found & 255; field; field--)
            choice = strchr(choice, '/') + 1;
        expand(grammar, choice);
        if (isupper((unsigned char)name[0]) && start < grammar->size)
            grammar->text[start] = (char)toupper((unsigned char)grammar->text[start]);
        text = name + length + 1;
    }
}

const char *grammar_write(Grammar *grammar, uint64_t seed, size_t *size)
{
    grammar->random = random_mix(seed) | 1;
    grammar->size = 0;
    for (size_t i = 0; i < grammar->rule_count; i++)
        grammar->choices[i].drawn = NULL;
    expand(grammar, draw(grammar, 0));
    *size = grammar->size;
    return grammar->text;
}
