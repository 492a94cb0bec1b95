#include "data/folder/choice.h"

#include "base/memory.h"
#include "base/paths.h"
#include "data/folder/archives.h"
#include "data/folder/tally.h"
#include "data/read/file_names.h"

typedef struct {
    Listing listing;
    Listing held_out; /* the files of data.valid, sorted by identity */
    DataSet set;
    FileTally tally;
} Choice;

static void choice_destroy(Choice *choice)
{
    listing_destroy(&choice->listing);
    listing_destroy(&choice->held_out);
    tally_destroy(&choice->tally);
}

bool holds_files(const char *path, const char *name)
{
    return path_is_folder(path) || is_glob(path) || holds_archive(path, name);
}

static int compare_identities(const void *a, const void *b)
{
    return strcmp(((const Entry *)a)->identity, ((const Entry *)b)->identity);
}

static bool is_not_held_out(const Entry *entry, void *context)
{
    Choice *choice = context;
    const Listing *held_out = &choice->held_out;
    if (!held_out->count || !bsearch(entry, held_out->items, held_out->count, sizeof *entry, compare_identities))
        return true;
    group_add(&choice->tally.left_out, entry);
    return false;
}

static bool is_in_split(const Entry *entry, void *context)
{
    Choice *choice = context;
    if (data_set_split_of(&choice->set, entry) == choice->tally.split)
        return true;
    if (!is_not_held_out(entry, choice))
        return false;
    if (data_set_omits(&choice->set, entry))
        group_add(&choice->tally.omitted, entry);
    choice->tally.other_count++;
    return false;
}

/* A data set is first looked for among closed archives, so that those which it does not need stay closed. */
static bool list_part(Choice *choice, const ChoiceRequest *request, Cache *cache, Error *error)
{
    Listing *listing = &choice->listing;
    bool is_archive = !path_is_folder(request->path) && !is_glob(request->path);
    if (!(is_archive ? list_archive(listing, request->path, request->name, cache, error)
                     : list_files(listing, request->path, error)))
        return false;
    if (!data_set_of(listing).is_data_set && !open_archives(listing, cache, error))
        return false;
    choice->set = data_set_of(listing);
    if (!choice->set.is_data_set)
        return true;
    choice->tally.split =
        request->wants_held_out && choice->set.held_out != SET_NONE ? choice->set.held_out : SET_TRAIN;
    listing_keep(listing, is_in_split, choice);
    return open_archives(listing, cache, error);
}

static bool list_held_out(Choice *choice, const char *path, Cache *cache, Error *error)
{
    AUTO(choice_destroy) Choice other = {{choice->listing.options}};
    if (holds_files(path, path) && !list_part(&other, &(ChoiceRequest){path, path, true}, cache, error))
        return false;
    Listing *held_out = &choice->held_out;
    *held_out = other.listing;
    other.listing = (Listing){0};
    if (path_exists(path))
        listing_add(held_out, (Entry){.identity = identity_of(path)});
    if (held_out->count)
        qsort(held_out->items, held_out->count, sizeof *held_out->items, compare_identities);
    return true;
}

/* Beside nothing but records, a README describes them. Among other text it is one more text. */
static bool cards_are_metadata(const Listing *listing)
{
    if (listing->options->format != READ_AUTO)
        return listing->options->format != READ_TEXT;
    bool has_records = false;
    for (const Entry *entry = listing->items; entry < listing->items + listing->count; entry++) {
        if (is_named_as_card(entry->inner) || is_named_as_media(entry->inner))
            continue;
        if (format_by_name(entry->inner) == READ_AUTO)
            return false;
        has_records = true;
    }
    return has_records;
}

static bool take_files(Choice *choice, TextFiles *files, bool is_held_out, Error *error)
{
    const Listing *listing = &choice->listing;
    bool skips_cards = cards_are_metadata(listing), may_join_splits = !is_held_out && !choice->set.is_data_set;
    for (const Entry *entry = listing->items; entry < listing->items + listing->count; entry++) {
        if (skips_cards && is_named_as_card(entry->inner)) {
            choice->tally.other_count++;
            continue;
        }
        Contents contents;
        Error cause = {0};
        if (!take_if_text(files, entry, &contents, &cause)) {
            error_set(error, cause.kind, "%s; data.exclude leaves a file out", cause.message);
            return false;
        }
        tally_add(&choice->tally, entry, contents, &cause);
        if (may_join_splits && contents == HOLDS_TEXT && data_set_split_of(&choice->set, entry) > SET_TRAIN)
            group_add(&choice->tally.named_as_held_out, entry);
    }
    return true;
}

/* A comma ends a glob, so {a,b} would match nothing. */
static bool check_no_braces(const char *key, const char *globs, Error *error)
{
    const char *brace = globs ? strchr(globs, '{') : NULL;
    if (brace && brace[strcspn(brace, ",}")] == ',')
        return refusal(error, "%s=%s: braces are not expanded; write each glob whole, as in *.jsonl,*.txt", key, globs);
    return true;
}

bool choose_files(TextFiles *files, const ChoiceRequest *request, bool *has_held_out, Error *error)
{
    if (!check_no_braces("data.include", files->options.include, error) ||
        !check_no_braces("data.exclude", files->options.exclude, error))
        return false;
    AUTO(choice_destroy) Choice choice = {{&files->options}};
    if (request->left_out && !list_held_out(&choice, request->left_out, files->cache, error))
        return false;
    if (!list_part(&choice, request, files->cache, error))
        return false;
    listing_keep(&choice.listing, is_not_held_out, &choice);
    *has_held_out = choice.set.held_out != SET_NONE;
    return take_files(&choice, files, request->wants_held_out, error) &&
           tally_report(&choice.tally, &choice.listing, request->name, files->cache->reporter, error);
}
