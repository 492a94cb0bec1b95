/* Text flows through data/ as a stream of tokens, in pieces of any size: at first one for each byte, with EOS after
 * each document. Each stage is a struct that begins with a Sink, and writes to the next. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/token.h"

typedef struct Sink Sink;
struct Sink {
    bool (*write)(Sink *self, const Token *tokens, size_t count, Error *error);
};
