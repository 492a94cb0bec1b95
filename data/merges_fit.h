/* Notices a token file that was encoded with other merges. Its ids are all valid, but they spell another text. */
#pragma once

#include "data/store/token_file.h"
#include "tokenizer/tokenizer.h"

/* Warns if a sample of the file, decoded and encoded again, gives other ids. It fails only if the file cannot be read.
 */
bool warn_of_other_merges(const TokenFile *file, const Tokenizer *tokenizer, Reporter *reporter, Error *error);
