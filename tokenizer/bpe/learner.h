/* BPE learning. Each merge joins the most frequent pair of neighbours, counting overlaps. Of equally frequent pairs it
 * takes the smallest (left, right). A pair whose text would be longer than TOKEN_BYTES_MAX is skipped. */
#pragma once

#include "base/reporter.h"
#include "tokenizer/bpe/merges.h"
#include "tokenizer/stream/sample.h"

/* tokenizer.h describes it, as tokenizer_learn. The caller frees the result. */
Merges *learn_merges(TokenSample *text, size_t vocab, Reporter *reporter);
