/* Tells the files that are not text, or not the text that they stand for. */
#pragma once

#include "data/unpack/input.h"

/* A file that the user named is refused if it is a PDF, or if its first 8 kB hold 8 NULs. Text may have a stray one. */
bool check_is_text(const Input *input, Error *error);
bool is_pdf(const Input *input); /* it may have no NUL at all */

bool check_is_no_pointer(const Input *input, Error *error); /* of Git LFS */
