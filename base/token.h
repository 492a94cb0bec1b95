/* Token ids, and the fixed ids and limits of hslm's own byte-level vocabulary. */
#pragma once

#include <stdint.h>

typedef int32_t Token; /* never negative */

/* Byte b has the id TOKEN_FIRST_BYTE + b, and merge i has the id TOKEN_FIRST_MERGE + i. */
enum { TOKEN_PAD, TOKEN_BOS, TOKEN_EOS, TOKEN_UNK, TOKEN_FIRST_BYTE, TOKEN_FIRST_MERGE = 260 };

enum { VOCAB_MAX = 65536 };       /* the limit of model.vocab, of a merges file and of an HTOK file */
enum { TOKEN_BYTES_MAX = 65536 }; /* the longest text that one id may stand for */
