#include "tokenizer/tokenizer.h"

#include "base/encoding.h"
#include "base/files.h"
#include "base/memory.h"
#include "tokenizer/bpe/encoder.h"
#include "tokenizer/bpe/learner.h"
#include "tokenizer/bpe/merger.h"

enum { FILE_SIZE_MAX = 8 << 20 };

struct Tokenizer {
    Merges *merges;
};

/* Takes ownership of the merges. NULL gives NULL. */
static Tokenizer *from_merges(Merges *merges)
{
    if (!merges)
        return NULL;
    Tokenizer *tokenizer = allocate(1, sizeof *tokenizer);
    tokenizer->merges = merges;
    return tokenizer;
}

Tokenizer *tokenizer_read(const char *path, Error *error)
{
    size_t size;
    AUTO_FREE char *bytes = read_file(path, FILE_SIZE_MAX, &size, error);
    if (!bytes)
        return NULL;
    AUTO_FREE char *text = text_to_utf8(bytes, size, &size, error);
    if (text)
        return tokenizer_from_text(text, size, path, error);
    error_prepend(error, "%s: ", path);
    return NULL;
}

Tokenizer *tokenizer_from_text(const char *text, size_t size, const char *name, Error *error)
{
    return from_merges(merges_from_text(text, size, name, error));
}

char *tokenizer_to_text(const Tokenizer *tokenizer)
{
    return merges_to_text(tokenizer->merges);
}

Tokenizer *tokenizer_learn(TokenSample *text, size_t vocab, Reporter *reporter)
{
    return from_merges(learn_merges(text, vocab, reporter));
}

Tokenizer *tokenizer_copy(const Tokenizer *tokenizer)
{
    Merges *copy = merges_create(); /* a memcpy would make the unused pages resident */
    while (copy->vocab < tokenizer->merges->vocab)
        merges_add(copy, tokenizer->merges->parts[copy->vocab]);
    return from_merges(copy);
}

void tokenizer_destroy(Tokenizer *tokenizer)
{
    if (tokenizer)
        free(tokenizer->merges);
    free(tokenizer);
}

void destroy_tokenizer_variable(Tokenizer **tokenizer)
{
    tokenizer_destroy(*tokenizer);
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

size_t tokenizer_merge_count(const Tokenizer *tokenizer)
{
    return tokenizer->merges->vocab - TOKEN_FIRST_MERGE;
}

Token tokenizer_eos(const Tokenizer *tokenizer)
{
    return TOKEN_EOS;
}

void tokenizer_encode(const Tokenizer *tokenizer, TokenList *text)
{
    if (!text->count) /* a merger's tables could raise the peak memory of a run that shows a sample */
        return;
    Merger *merger = merger_create(tokenizer->merges);
    text->count = merger_run(merger, text->items, text->count);
    merger_destroy(merger);
}

Sink *tokenizer_encoder_create(const Tokenizer *tokenizer, Sink *next)
{
    return encoder_create(tokenizer->merges, next);
}

bool tokenizer_encoder_finish(Sink *encoder, Error *error)
{
    return encoder_finish(encoder, error);
}

void tokenizer_encoder_destroy(Sink *encoder)
{
    encoder_destroy(encoder);
}

size_t tokenizer_token_size(const Tokenizer *tokenizer, Token token)
{
    return token < VOCAB_MAX ? tokenizer->merges->length[token] : 0;
}

size_t tokenizer_token_bytes(const Tokenizer *tokenizer, Token token, char *bytes)
{
    size_t size = tokenizer_token_size(tokenizer, token);
    if (size)
        merges_spell(tokenizer->merges, token, bytes);
    return size;
}

const Merges *tokenizer_merges(const Tokenizer *tokenizer)
{
    return tokenizer->merges;
}
