/* Random text from a grammar. A rule's choices are separated by "|", and in them {name} stands for a rule and {Name}
 * for the same with a capital. A rule named "hero/he/his" has choices such as "Mia/she/her", whose fields go together.
 * "a" becomes "an" before a vowel. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum { EACH_TIME, ONCE_A_TEXT } Redraw;

typedef struct {
    Redraw draw;
    const char *names, *choices;
} GrammarRule;

typedef struct Grammar Grammar;

Grammar *grammar_create(const GrammarRule *rules); /* borrows them; they end with {0}, and the first is the whole text */
void grammar_destroy(Grammar *grammar);

/* The text depends on the rules and the seed alone. It is valid until the next call, and has no NUL after it. */
const char *grammar_write(Grammar *grammar, uint64_t seed, size_t *size);
