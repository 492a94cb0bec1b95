#include "data/read/binary.h"

#include "base/memory.h"
#include "data/fetch/lfs.h"

enum { JUDGED_BYTES = 8192, BINARY_NULS = 8 };

bool is_pdf(const Input *input)
{
    return input->size >= 5 && memcmp(input->block, "%PDF-", 5) == 0;
}

bool check_is_text(const Input *input, Error *error)
{
    if (is_pdf(input))
        return refusal(error, "%s: this is a PDF file, not text; take its text out first, as pdftotext does",
                       input->name);
    size_t nuls = 0;
    for (size_t i = 0; i < input->size && i < JUDGED_BYTES; i++)
        nuls += !input->block[i];
    if (nuls < BINARY_NULS)
        return true;
    return refusal(error,
                   "%s: this is a binary file, not text, with %zu NUL bytes near its start; save its text as UTF-8, or "
                   "set data.encoding if it is UTF-16 with no byte-order mark, or data.format if it is parquet or text",
                   input->name, nuls);
}

bool check_is_no_pointer(const Input *input, Error *error)
{
    if (!is_lfs_pointer(input->block, input->size))
        return true;
    return refusal(error, "%s: this is a Git LFS pointer, and not the file itself; run `git lfs pull` in the clone",
                   input->name);
}
