#include "tokenizer/prompt.h"

#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "tokenizer/bpe/merger.h"
#include "tokenizer/stream/documents.h"

typedef struct {
    Sink sink;
    TokenList tokens;
} Prompt;

static bool extend_prompt(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    token_list_add(&((Prompt *)sink)->tokens, tokens, count);
    return true;
}

TokenList prompt_encode(const Tokenizer *tokenizer, const char *text)
{
    Encoding encoding = encoding_of(text, strlen(text));
    text += encoding.name ? 0 : encoding.mark_size;
    size_t size = strlen(text);
    size -= size && text[size - 1] == '\r'; /* what a shell's $(cat FILE) leaves of a last CRLF */
    Prompt prompt = {{extend_prompt}};
    Documents documents = {.next = &prompt.sink};
    documents_add(&documents, text, size, NULL); /* only the sink could fail */
    if (documents.newline_held)
        token_list_add_bytes(&prompt.tokens, "\n", 1);
    free(documents.tokens.items);
    if (!prompt.tokens.count) /* a merger's tables could raise the peak memory of a run that shows a sample */
        return prompt.tokens;

    Merger *merger = merger_create(tokenizer_merges(tokenizer));
    prompt.tokens.count = merger_run(merger, prompt.tokens.items, prompt.tokens.count);
    merger_destroy(merger);
    return prompt.tokens;
}
