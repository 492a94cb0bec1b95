/* Turns ids, one at a time, into text that is safe to print. A token may end inside a character; those bytes wait for
 * the next token. Invalid bytes become U+FFFD, and so do control characters other than newline and tab. */
#pragma once

#include "tokenizer/tokenizer.h"

/* Set `tokenizer` and zero the rest. It owns nothing. */
typedef struct {
    const Tokenizer *tokenizer;
    char unfinished[3]; /* the start of a UTF-8 character */
    size_t unfinished_size;
} Detokenizer;

/* Returns the characters that this token completes, which may be none; the caller frees them. Its first `skipped` bytes
 * are left out. EOS gives a separator line, and drops an unfinished character. */
char *detokenizer_next(Detokenizer *detokenizer, Token token, size_t skipped);
