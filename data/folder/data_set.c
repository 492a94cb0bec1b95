#include "data/folder/data_set.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/paths.h"
#include "data/folder/globs.h"
#include "data/read/file_names.h"

static const char *const WORDS[SET_SPLITS] = {
    [SET_TRAIN] = "train training", [SET_VALID] = "valid validation val dev", [SET_TEST] = "test testing"};

/* A word is a run of letters. A capital after a small letter starts a new one, as in trainSet. */
static size_t word_size(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t size = 0;
    while ((isalpha(bytes[size]) || bytes[size] >= 0x80) && !(size && islower(bytes[size - 1]) && isupper(bytes[size])))
        size++;
    return size;
}

static SetSplit split_of_word(const char *word)
{
    for (SetSplit split = SET_TRAIN; split < SET_SPLITS; split++)
        if (is_among_words(word, word_size(word), WORDS[split]))
            return split;
    return SET_NONE;
}

/* Tells train_1 and train_data from train-schedule. */
static bool ends_title(const char *rest)
{
    rest += strspn(rest, "-_ ");
    return !word_size(rest) || is_among_words(rest, word_size(rest), "data set split part shard");
}

/* Looks at the words of the first name in `path`. If `is_loose`, any words may follow the split's. */
static SetSplit split_in_name(const char *path, bool is_loose)
{
    while (*path && *path != '/') {
        size_t size = word_size(path);
        if (split_of_word(path) != SET_NONE && (is_loose || ends_title(path + size)))
            return split_of_word(path);
        path += size ? size : 1;
    }
    return SET_NONE;
}

/* The innermost folder that names one counts. */
static SetSplit split_of_folder(const char *path, bool is_loose)
{
    SetSplit split = SET_NONE;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        if (split_in_name(path, is_loose) != SET_NONE)
            split = split_in_name(path, is_loose);
    return split;
}

/* A file's name wins over its folder's, as in training_data/valid.jsonl. But in a folder that is called just train or
 * test, a name must start with the word to win, so train/the-test.txt is a story. */
static SetSplit split_of_file(const char *path, bool name_is_loose, bool folder_is_loose)
{
    const char *name = path_name(path);
    SetSplit by_name = split_in_name(name, name_is_loose), by_folder = split_of_folder(path, folder_is_loose);
    AUTO_FREE char *folder = path_folder(path);
    const char *word = path_name(folder);
    bool folder_wins = !word[word_size(word)] && split_of_word(word) != SET_NONE && split_of_word(name) == SET_NONE;
    return by_name == SET_NONE || folder_wins ? by_folder : by_name;
}

/* A program's samples and settings are in no split, whatever their names. */
static bool may_be_in_split(const char *path)
{
    return !is_named_as_card(path) && !globs_match("tests,testdata,fixtures,config,configs", path);
}

/* The split that a file is in if it has a twin. */
static SetSplit loose_split_of(const char *path)
{
    if (!may_be_in_split(path) || is_named_as_code(path) || is_named_as_binary(path))
        return SET_NONE;
    return split_of_file(path, true, true);
}

SetSplit data_set_split_of(const DataSet *set, const Entry *entry)
{
    const char *path = entry->inner + set->root_size;
    if (entry->has_twin)
        return loose_split_of(path);
    if (!may_be_in_split(path))
        return SET_NONE;
    if (!is_named_as_corpus(path) && !has_extension(path, "train"))
        return has_extension(path, "md") ? split_of_folder(path, false) : SET_NONE;
    return split_of_file(path, format_by_name(path) != READ_AUTO, false);
}

bool data_set_omits(const DataSet *set, const Entry *entry)
{
    if (data_set_split_of(set, entry) != SET_NONE || is_named_as_card(entry->inner) || is_named_as_media(entry->inner))
        return false;
    const char *path = entry->inner + set->root_size;
    return split_of_folder(path, false) == SET_TRAIN || loose_split_of(path) == SET_TRAIN ||
           (is_named_as_corpus(path) && !has_extension(path, "json"));
}

typedef struct {
    char *pattern; /* the path, with * for each split's word */
    SetSplit split;
    Entry *entry;
} SplitFile;

static char *pattern_of(const char *path)
{
    char *pattern = copy_text(path), *end = pattern;
    for (size_t size; *path; path += size) {
        size = word_size(path) ? word_size(path) : 1;
        end = split_of_word(path) != SET_NONE ? mempcpy(end, "*", 1) : mempcpy(end, path, size);
    }
    *end = '\0';
    return pattern;
}

static int compare_split_files(const void *a, const void *b)
{
    const SplitFile *left = a, *right = b;
    int order = strcmp(left->pattern, right->pattern);
    return order ? order : (int)left->split - (int)right->split;
}

static void mark_twins(Listing *listing, size_t root_size)
{
    AUTO_FREE SplitFile *all = reallocate(NULL, listing->count + 1, sizeof *all);
    size_t count = 0;
    for (Entry *entry = listing->items; entry < listing->items + listing->count; entry++) {
        SetSplit split = loose_split_of(entry->inner + root_size);
        if (split != SET_NONE)
            all[count++] = (SplitFile){pattern_of(entry->inner + root_size), split, entry};
    }
    qsort(all, count, sizeof *all, compare_split_files);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && strcmp(all[end].pattern, all[start].pattern) == 0)
            end++;
        for (size_t i = start; i < end; i++)
            all[i].entry->has_twin = all[start].split == SET_TRAIN && all[end - 1].split != SET_TRAIN;
    }
    for (size_t i = 0; i < count; i++)
        free(all[i].pattern);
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

/* Returns whether a path alone shows a data set, as data/train-0.parquet does, or train/a.txt if there is a held-out
 * split. It must be at most one folder deep. A train.json shows none, since it may be a config. */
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
DataSet data_set_of(Listing *listing)
{
    DataSet set = {.root_size = root_size_of(listing)};
    mark_twins(listing, set.root_size);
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
                           (entry->has_twin || is_plainly_train(entry->inner + set.root_size, held_out != SET_NONE));
    set.held_out = set.is_data_set ? held_out : SET_NONE;
    return set;
}
