#include "tokenizer/tokenizer.h"

#include "base/memory.h"

struct Tokenizer {
    Merges *merges;
};

Tokenizer *tokenizer_from_merges(Merges *merges)
{
    if (!merges)
        return NULL;
    Tokenizer *tokenizer = allocate(1, sizeof *tokenizer);
    tokenizer->merges = merges;
    return tokenizer;
}

Tokenizer *tokenizer_read(const char *path, Error *error)
{
    return tokenizer_from_merges(merges_read(path, error));
}

Tokenizer *tokenizer_from_text(const char *text, size_t size, const char *name, Error *error)
{
    return tokenizer_from_merges(merges_from_text(text, size, name, error));
}

char *tokenizer_to_text(const Tokenizer *tokenizer)
{
    return merges_to_text(tokenizer->merges);
}

Tokenizer *tokenizer_copy(const Tokenizer *tokenizer)
{
    return tokenizer_from_merges(merges_copy(tokenizer->merges));
}

void tokenizer_destroy(Tokenizer *tokenizer)
{
    if (tokenizer)
        free(tokenizer->merges);
    free(tokenizer);
}

bool tokenizers_equal(const Tokenizer *a, const Tokenizer *b)
{
    size_t vocab = a->merges->vocab;
    return vocab == b->merges->vocab && memcmp(a->merges->parts, b->merges->parts, vocab * sizeof(Pair)) == 0;
}

size_t tokenizer_vocab(const Tokenizer *tokenizer)
{
    return tokenizer->merges->vocab;
}

Token tokenizer_eos(const Tokenizer *tokenizer)
{
    return TOKEN_EOS;
}

size_t tokenizer_token_size(const Tokenizer *tokenizer, Token token)
{
    return tokenizer->merges->length[token];
}

void tokenizer_token_bytes(const Tokenizer *tokenizer, Token token, char *bytes)
{
    merges_spell(tokenizer->merges, token, bytes);
}

const Merges *tokenizer_merges(const Tokenizer *tokenizer)
{
    return tokenizer->merges;
}
