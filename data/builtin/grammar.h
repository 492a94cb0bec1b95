/* Generates random text from a grammar. A rule's choices are separated by "|". Within a choice, {name} expands a rule,
 * and {Name} also capitalizes the result. A rule may have fields: one named "hero/he/his" has choices such as
 * "Mia/she/her", and {he} takes the second field. The article "a" becomes "an" before a vowel. */
#pragma once

#include "base/hash_table.h"

/* Whether each use of a rule draws a choice, or the first draw holds for the whole text. */
typedef enum { EACH_TIME, ONCE_A_TEXT } Redraw;

typedef struct {
    Redraw draw;
    const char *names, *choices;
} GrammarRule;

typedef struct {
    const char **choices; /* where each begins in the rule's text */
    size_t count;
    const char *drawn; /* the last choice that was drawn in this text, or NULL */
} Choices;

typedef struct {
    const GrammarRule *rules;
    Choices *choices; /* by rule */
    size_t rule_count;
    HashTable names; /* by name: (the rule's index) << 8 | the field's index */
    uint64_t random;
    char *text;
    size_t size, room;
} Grammar;

/* Borrows the rules. They end with {0}, and the first one gives the whole text. */
Grammar grammar_create(const GrammarRule *rules);
void grammar_destroy(Grammar *grammar);

/* The text depends only on the rules and the seed. It is valid until the next call, and has no NUL after it. */
const char *grammar_write(Grammar *grammar, uint64_t seed, size_t *size);
