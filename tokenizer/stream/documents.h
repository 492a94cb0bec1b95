/* From UTF-8 to documents. CRLF becomes LF, a separator line ends a document, one newline at a document's end is
 * dropped, and an empty document is skipped. Out come the bytes' ids, with EOS after each document. */
#pragma once

#include "tokenizer/stream/sink.h"
#include "tokenizer/stream/token_list.h"

#define DOCUMENT_SEPARATOR "<|endoftext|>"

/* Start with all but `next` zeroed, and free tokens.items at the end. */
typedef struct {
    Sink *next;
    TokenList tokens;
    uint64_t count; /* of finished documents */
    uint64_t separator_count;
    bool in_document, in_line, newline_held;
} Documents;

/* A piece must not end inside a CRLF or a separator line. */
bool documents_add(Documents *documents, const char *text, size_t size, Error *error);
bool documents_end(Documents *documents, Error *error); /* as a separator line would */
