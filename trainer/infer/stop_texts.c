#include "trainer/infer/stop_texts.h"

#include <stdint.h>
#include <string.h>

size_t text_before_stop(StopTexts stops, const char *text, bool *found)
{
    size_t size = strlen(text), unsure = size, start = 0, end = SIZE_MAX;
    for (size_t at = 0; at < size; at++) {
        for (size_t i = 0; i < stops.count; i++) {
            size_t length = strlen(stops.texts[i]), left = size - at;
            if (strncmp(text + at, stops.texts[i], length < left ? length : left) != 0)
                continue;
            if (length > left && at < unsure)
                unsure = at;
            if (length <= left && at + length < end) {
                start = at;
                end = at + length;
            }
        }
    }
    *found = end != SIZE_MAX;
    return *found ? start : unsure;
}
