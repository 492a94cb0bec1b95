/* Our merges, as one of llama.cpp's tokenizers. docs/export.md says which, and where the ids can differ from ours. */
#pragma once

#include "base/reporter.h"
#include "tokenizer/bpe/merges.h"
#include "trainer/convert/gguf_writer.h"

/* Adds the tokenizer.* keys for `vocab` ids, which is at least the merges'. Returns the tokenizer's name. */
const char *gguf_add_tokenizer(GgufWriter *writer, const Merges *merges, int vocab, Reporter *reporter);
