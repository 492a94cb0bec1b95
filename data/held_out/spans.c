#include "data/held_out/spans.h"

#include "base/memory.h"

void spans_destroy(TokenSpans *spans)
{
    free(spans->items);
    *spans = (TokenSpans){0};
}

void spans_add(TokenSpans *spans, TokenSpan span)
{
    if (span.begin >= span.end)
        return;
    if (spans->count && span.begin <= spans->items[spans->count - 1].end) {
        TokenSpan *last = &spans->items[spans->count - 1];
        last->end = span.end > last->end ? span.end : last->end;
        return;
    }
    if (spans->count == spans->room) {
        spans->room = 2 * spans->room + 16;
        spans->items = reallocate(spans->items, spans->room, sizeof *spans->items);
    }
    spans->items[spans->count++] = span;
}

void spans_remove(TokenSpans *spans, const TokenSpans *removed)
{
    TokenSpans kept = {0};
    for (size_t i = 0; i < spans->count; i++) {
        TokenSpan rest = spans->items[i];
        for (size_t k = spans_find(removed, rest.begin); k < removed->count && removed->items[k].begin < rest.end;
             k++) {
            spans_add(&kept, (TokenSpan){rest.begin, removed->items[k].begin});
            rest.begin = removed->items[k].end;
        }
        spans_add(&kept, rest);
    }
    spans_destroy(spans);
    *spans = kept;
}

void spans_remove_from(TokenSpans *spans, uint64_t place)
{
    while (spans->count && spans->items[spans->count - 1].begin >= place)
        spans->count--;
    if (spans->count && spans->items[spans->count - 1].end > place)
        spans->items[spans->count - 1].end = place;
}

uint64_t spans_size(const TokenSpans *spans)
{
    return spans_size_within(spans, (TokenSpan){0, UINT64_MAX});
}

uint64_t spans_size_within(const TokenSpans *spans, TokenSpan span)
{
    uint64_t size = 0;
    for (size_t i = spans_find(spans, span.begin); i < spans->count && spans->items[i].begin < span.end; i++) {
        TokenSpan item = spans->items[i];
        size += (item.end < span.end ? item.end : span.end) - (item.begin > span.begin ? item.begin : span.begin);
    }
    return size;
}

size_t spans_find(const TokenSpans *spans, uint64_t place)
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
