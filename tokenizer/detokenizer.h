/* Tokens as text that is safe to print, a token at a time. A token may end inside a character, so those bytes wait for
 * the next one. A byte that is no part of a character, and a control character but for newline and tab, become U+FFFD.
 */
#pragma once

#include "tokenizer/tokenizer.h"

/* Start with all but `merges` zeroed. */
typedef struct {
    const Tokenizer *tokenizer;
    char unfinished[3];
    size_t unfinished_size;
} Detokenizer;

/* Whole characters only, and possibly none. EOS is a separator line, and drops an unfinished character. The caller
 * frees the text. */
char *detokenizer_next(Detokenizer *detokenizer, Token token);
