#include "data/held_out/spans.h"

#include "base/memory.h"

void spans_destroy(Spans *spans)
{
    free(spans->items);
    *spans = (Spans){0};
}

void spans_add(Spans *spans, Span span)
{
    if (span.begin >= span.end)
        return;
    if (spans->count && span.begin <= spans->items[spans->count - 1].end) {
        Span *last = &spans->items[spans->count - 1];
        last->end = span.end > last->end ? span.end : last->end;
        return;
    }
    if (spans->count == spans->room) {
        spans->room = 2 * spans->room + 16;
        spans->items = reallocate(spans->items, spans->room, sizeof *spans->items);
    }
    spans->items[spans->count++] = span;
}

void spans_remove(Spans *spans, const Spans *removed)
{
    Spans kept = {0};
    for (size_t i = 0; i < spans->count; i++) {
        Span rest = spans->items[i];
        for (size_t k = spans_find(removed, rest.begin); k < removed->count && removed->items[k].begin < rest.end;
             k++) {
            spans_add(&kept, (Span){rest.begin, removed->items[k].begin});
            rest.begin = removed->items[k].end;
        }
        spans_add(&kept, rest);
    }
    spans_destroy(spans);
    *spans = kept;
}

void spans_remove_from(Spans *spans, uint64_t place)
{
    while (spans->count && spans->items[spans->count - 1].begin >= place)
        spans->count--;
    if (spans->count && spans->items[spans->count - 1].end > place)
        spans->items[spans->count - 1].end = place;
}

uint64_t spans_size(const Spans *spans)
{
    return spans_size_within(spans, (Span){0, UINT64_MAX});
}

uint64_t spans_size_within(const Spans *spans, Span span)
{
    uint64_t size = 0;
    for (size_t i = spans_find(spans, span.begin); i < spans->count && spans->items[i].begin < span.end; i++) {
        Span item = spans->items[i];
        size += (item.end < span.end ? item.end : span.end) - (item.begin > span.begin ? item.begin : span.begin);
    }
    return size;
}

size_t spans_find(const Spans *spans, uint64_t place)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].end > place)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
