#include "trainer/infer/stop_texts.h"

#include <string.h>

size_t text_before_stop(StopTexts stops, const char *text, bool *found)
{
    size_t size = strlen(text), unsure = size;
    *found = false;
    for (size_t at = 0; at < size; at++) {
        for (size_t i = 0; i < stops.count; i++) {
            size_t length = strlen(stops.texts[i]), left = size - at;
            if (strncmp(text + at, stops.texts[i], length < left ? length : left) != 0)
                continue;
            *found = length <= left;
            if (*found)
                return at;
            unsure = at < unsure ? at : unsure;
        }
    }
    return unsure;
}
