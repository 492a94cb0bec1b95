/* Applies all merges to one piece of text, on one thread, in time linear in its length. */
#pragma once

#include "tokenizer/bpe/merges.h"

typedef struct Merger Merger;

Merger *merger_create(const Merges *merges); /* borrows them */
void merger_destroy(Merger *merger);

/* Encodes bytes' ids in place, and returns how many tokens are left. Ids that are no bytes, such as EOS, stay. */
size_t merger_run(Merger *merger, Token *tokens, size_t count);
