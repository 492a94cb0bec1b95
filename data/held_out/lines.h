/* Finds and hashes the lines in a stream of tokens. A line has the same hash however it was tokenized. */
#pragma once

#include "data/held_out/spans.h"
#include "tokenizer/tokenizer.h"

/* Shorter lines, such as headings, closing braces and "The end.", recur in any text. */
enum { LONG_LINE_BYTES = 50 };

/* Neighbours overlap where one token holds bytes of both. */
typedef struct {
    uint64_t hash;   /* never 0 */
    uint64_t size;   /* in bytes, without the newline */
    TokenSpan text;  /* the tokens that hold those bytes */
    TokenSpan whole; /* those, and the newlines and the EOS that go with them */
} HashedLine;

/* How tokens are read. If it is zeroed, they are a text stream. */
typedef struct {
    const Tokenizer *tokenizer;
    bool by_runs; /* the ids' text is unknown, so runs of about 32 ids stand for lines, and each id for one byte */
} Spelling;

typedef void LineVisitor(void *context, const HashedLine *line);

/* A sink that calls `visit` with each line in turn. Blank lines are not visited, but belong to a neighbour. */
Sink *line_scanner_create(Spelling spelling, LineVisitor *visit, void *context);
void line_scanner_close(Sink *scanner); /* visits the last line, and frees the scanner */
