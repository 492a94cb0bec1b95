/* Writes our tokenizer into a GGUF file as one of llama.cpp's. docs/export.md says when their ids differ. */
#pragma once

#include "base/reporter.h"
#include "tokenizer/tokenizer.h"
#include "trainer/convert/gguf_writer.h"

/* Adds the tokenizer.* keys for the model's `vocab` ids, which may be more than the tokenizer has. Returns the name of
 * the llama.cpp tokenizer that it chose: "llama" or "gpt2". */
const char *gguf_add_tokenizer(GgufWriter *writer, const Tokenizer *tokenizer, int vocab, Reporter *reporter);
