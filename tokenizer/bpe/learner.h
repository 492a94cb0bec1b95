/* BPE learning. Each merge joins the pair that stands side by side most often, overlaps included; of equals, the
 * smallest (left, right). A pair that would spell more than TOKEN_BYTES_MAX bytes is passed over. */
#pragma once

#include "base/reporter.h"
#include "tokenizer/bpe/merges.h"
#include "tokenizer/stream/sample.h"

/* What learning usually takes for each byte of text, beside the sample itself. */
enum { LEARNER_MEMORY_PER_BYTE = 12 };

/* Overwrites the sample, which holds bytes' ids and EOS. Stops short of `vocab` if no pair is left. Uses OpenMP's
 * threads, on which the result does not depend. The caller frees it. */
Merges *learn_merges(TokenSample *text, size_t vocab, Reporter *reporter);
