/* Bytes to ids and back. This is the interface that the layers above use; tokenizer/bpe/ is the one kind behind it. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/token.h"
#include "tokenizer/bpe/merges.h"

typedef struct Tokenizer Tokenizer;

/* These return NULL on failure. The text form is a merges file, and `name` stands for it in messages. */
Tokenizer *tokenizer_read(const char *path, Error *error);
Tokenizer *tokenizer_from_text(const char *text, size_t size, const char *name, Error *error);
char *tokenizer_to_text(const Tokenizer *tokenizer); /* the caller frees it */

Tokenizer *tokenizer_from_merges(Merges *merges); /* takes them */
Tokenizer *tokenizer_copy(const Tokenizer *tokenizer);
void tokenizer_destroy(Tokenizer *tokenizer); /* also takes NULL */
bool tokenizers_equal(const Tokenizer *a, const Tokenizer *b);

size_t tokenizer_vocab(const Tokenizer *tokenizer); /* every id is below this */
Token tokenizer_eos(const Tokenizer *tokenizer);    /* the id that ends a document */

/* How many bytes an id stands for. It is 0 for a special id, and for one past the vocabulary. */
size_t tokenizer_token_size(const Tokenizer *tokenizer, Token token);
void tokenizer_token_bytes(const Tokenizer *tokenizer, Token token, char *bytes); /* writes that many */

/* For a format that stores the merges themselves, such as GGUF. */
const Merges *tokenizer_merges(const Tokenizer *tokenizer);
