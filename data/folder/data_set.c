#include "data/folder/data_set.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/paths.h"
#include "data/folder/globs.h"
#include "data/read/file_names.h"

static const char *const WORDS[SET_SPLITS] = {
    [SET_TRAIN] = "train training", [SET_VALID] = "valid validation val dev", [SET_TEST] = "test testing"};

static size_t word_size(const char *text)
{
    size_t size = 0;
    while (isalpha((unsigned char)text[size]) || (unsigned char)text[size] >= 0x80)
        size++;
    return size;
}

/* Tells train_1 and train_data from train-schedule. */
static bool ends_title(const char *rest)
{
    rest += strspn(rest, "-_ ");
    return !word_size(rest) || is_among_words(rest, word_size(rest), "data set split part shard");
}

/* Looks at the words of the first name in `path`. In a file of records, any words may follow the split's. */
static SetSplit split_in_name(const char *path, bool is_records)
{
    while (*path && *path != '/') {
        size_t size = word_size(path);
        for (SetSplit split = SET_TRAIN; split < SET_SPLITS; split++)
            if (is_among_words(path, size, WORDS[split]) && (is_records || ends_title(path + size)))
                return split;
        path += size ? size : 1;
    }
    return SET_NONE;
}

/* The innermost folder that names one counts. */
static SetSplit split_of_folder(const char *path)
{
    SetSplit split = SET_NONE;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        if (split_in_name(path, false) != SET_NONE)
            split = split_in_name(path, false);
    return split;
}

SetSplit data_set_split_of(const DataSet *set, const Entry *entry)
{
    if (is_named_as_card(entry->inner))
        return SET_NONE;
    const char *path = entry->inner + set->root_size;
    if (globs_match("tests,testdata,fixtures", path)) /* these are the samples of a program's tests */
        return SET_NONE;
    SetSplit split = split_of_folder(path);
    if (!is_named_as_corpus(path))
        return has_extension(path, "md") ? split : SET_NONE;
    return split != SET_NONE ? split : split_in_name(path_name(path), format_by_name(path) != READ_AUTO);
}

bool data_set_omits(const DataSet *set, const Entry *entry)
{
    if (data_set_split_of(set, entry) != SET_NONE || is_named_as_card(entry->inner) || is_named_as_media(entry->inner))
        return false;
    const char *path = entry->inner + set->root_size;
    return split_of_folder(path) == SET_TRAIN || (is_named_as_corpus(path) && !has_extension(path, "json"));
}

static size_t root_size_of(const Listing *listing)
{
    const Entry *first = listing->items, *end = first + listing->count;
    while (first < end && is_named_as_card(first->inner))
        first++;
    while (first < end && is_named_as_card(end[-1].inner))
        end--;
    size_t size = 0;
    for (size_t i = 0; first < end && first->inner[i] && first->inner[i] == end[-1].inner[i]; i++)
        if (first->inner[i] == '/')
            size = i + 1;
    return size;
}

/* A name that can hardly be chance starts with the split's word, near the top. A train.json may be a config. */
static bool is_plainly_train(const char *path, bool has_held_out)
{
    const char *name = path_name(path), *slash = strchr(path, '/');
    if ((slash && slash + 1 != name) || has_extension(path, "json md"))
        return false;
    bool starts_so = is_among_words(name, word_size(name), "train") || is_among_words(path, word_size(path), "train");
    return starts_so && (has_held_out || format_by_name(path) != READ_AUTO);
}

/* One story called night-train.txt, or one fixture in a tree of code, makes no data set. So the splits must be most of
 * the folder, unless their names leave no doubt. */
DataSet data_set_of(const Listing *listing)
{
    DataSet set = {.root_size = root_size_of(listing)};
    const Entry *end = listing->items + listing->count;
    uint64_t sizes[SET_SPLITS] = {0};
    bool has[SET_SPLITS] = {0};
    for (const Entry *entry = listing->items; entry < end; entry++) {
        SetSplit split = data_set_split_of(&set, entry);
        has[split] = true;
        sizes[split] += is_named_as_card(entry->inner) || is_named_as_media(entry->inner) ? 0 : entry->size;
    }
    SetSplit held_out = has[SET_VALID] ? SET_VALID : has[SET_TEST] ? SET_TEST : SET_NONE;
    set.is_data_set = has[SET_TRAIN] && sizes[SET_TRAIN] + sizes[SET_VALID] + sizes[SET_TEST] > sizes[SET_NONE];
    for (const Entry *entry = listing->items; entry < end; entry++)
        set.is_data_set |= data_set_split_of(&set, entry) == SET_TRAIN &&
                           is_plainly_train(entry->inner + set.root_size, held_out != SET_NONE);
    set.held_out = set.is_data_set ? held_out : SET_NONE;
    return set;
}
