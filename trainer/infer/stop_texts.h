/* Finds the texts that end a generation, in text that grows at its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *const *texts; /* none is empty */
    size_t count;
} StopTexts;

/* Returns how much of `text` is sure to come before every stop text, and so may be shown. Sets *found if a whole one
 * follows that part. Otherwise the rest is the start of one, and must be given again with what comes next. Of
 * several, the one that ends first counts, so it does not matter in what pieces the text came. */
size_t text_before_stop(StopTexts stops, const char *text, bool *found);
