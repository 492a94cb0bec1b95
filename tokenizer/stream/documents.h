/* Turns UTF-8 into a text stream (see sink.h). CRLF becomes LF, a separator line ends a document, one newline at a
 * document's end is dropped, and an empty document is skipped. */
#pragma once

#include "tokenizer/stream/sink.h"

#define DOCUMENT_SEPARATOR "<|endoftext|>"

/* Set `next` and zero the rest. It owns nothing. */
typedef struct {
    Sink *next;
    uint64_t count; /* of finished documents */
    uint64_t separator_count;
    bool in_document, in_line;
    bool newline_held; /* a newline waits, to be dropped if the document ends here */
    size_t buffered;
    Token buffer[4096]; /* empty between calls */
} Documents;

/* A piece of text must not end inside a CRLF or a separator line. Only the sink can make these fail. */
bool documents_add(Documents *documents, const char *text, size_t size, Error *error);
bool documents_end(Documents *documents, Error *error); /* ends the document, as a separator line would */
