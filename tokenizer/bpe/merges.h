/* A byte-level BPE vocabulary: ids below TOKEN_FIRST_MERGE are fixed, and each later id joins two earlier ones.
 * The caller frees each returned pointer with free(). */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/token.h"

enum { TOKEN_BYTES_MAX = 65536 };

typedef struct {
    Token left, right;
} Pair;

typedef struct {
    size_t vocab;               /* TOKEN_FIRST_MERGE + the number of merges */
    Pair parts[VOCAB_MAX];      /* by id, from TOKEN_FIRST_MERGE up to vocab */
    uint32_t length[VOCAB_MAX]; /* by id, the bytes that it spells: 0 for PAD, BOS, EOS, UNK and from vocab on */
} Merges;

Merges *merges_create(void); /* bytes alone */
Merges *merges_copy(const Merges *merges);
Token merges_add(Merges *merges, Pair pair); /* unchecked; returns the new id */

/* The text form has a line "left right" for each merge. `name` is for messages. */
Merges *merges_from_text(const char *text, size_t size, const char *name, Error *error);
Merges *merges_read(const char *path, Error *error);
char *merges_to_text(const Merges *merges);

/* Writes the length[token] bytes of one token. */
void merges_spell(const Merges *merges, Token token, char *bytes);

/* The tokens' bytes with a NUL after them. Ids that spell nothing, such as EOS, add nothing. */
char *merges_decode(const Merges *merges, const Token *tokens, size_t count, size_t *size);
