#include "data/folder/choice.h"

#include "base/memory.h"
#include "base/paths.h"
#include "data/folder/archives.h"
#include "data/folder/contents.h"
#include "data/folder/data_set.h"
#include "data/read/file_names.h"

enum { NAMES_SHOWN = 6 };

#define SAVE_AS_TEXT \
    "to read such a file, save its text as UTF-8 with no NUL bytes, or set data.encoding if it is UTF-16"

/* Files that were treated alike, for a message. */
typedef struct {
    size_t count;
    char *names; /* the first few */
} Group;

typedef struct {
    Listing listing;
    DataSet set;
    SetSplit split; /* that is taken from a data set */
    Group groups[CONTENT_KINDS], omitted, left_out;
    size_t other_count;             /* cards, and the other splits */
    uint64_t text_size, shard_size; /* of what is taken, but for cards; of the shards that lack the field */
    Error missing_field;            /* what the largest file that lacks the field was refused with */
    uint64_t missing_field_size;
    bool has_binary_data; /* a file that is neither text nor named as media */
} Choice;

static void choice_destroy(Choice *choice)
{
    listing_destroy(&choice->listing);
    for (Contents kind = 0; kind < CONTENT_KINDS; kind++)
        free(choice->groups[kind].names);
    free(choice->omitted.names);
    free(choice->left_out.names);
}

static void group_add(Group *group, const Entry *entry)
{
    if (++group->count > NAMES_SHOWN)
        return;
    AUTO_FREE char *earlier = group->names;
    group->names = earlier ? format_text("%s, %s", earlier, entry->inner) : copy_text(entry->inner);
}

static char *group_text(const Group *group)
{
    if (group->count > NAMES_SHOWN)
        return format_text("%s and %zu more", group->names, group->count - NAMES_SHOWN);
    return copy_text(group->count ? group->names : "");
}

bool holds_files(const char *path, const char *name)
{
    return path_is_folder(path) || is_glob(path) || holds_archive(path, name);
}

static bool is_in_split(const Entry *entry, void *context)
{
    Choice *choice = context;
    if (data_set_split_of(&choice->set, entry) == choice->split)
        return true;
    if (data_set_omits(&choice->set, entry))
        group_add(&choice->omitted, entry);
    choice->other_count++;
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
    choice->split = request->wants_held_out && choice->set.held_out != SET_NONE ? choice->set.held_out : SET_TRAIN;
    listing_keep(listing, is_in_split, choice);
    return open_archives(listing, cache, error);
}

static int compare_identities(const void *a, const void *b)
{
    return strcmp(((const Entry *)a)->identity, ((const Entry *)b)->identity);
}

typedef struct {
    const Listing *held_out; /* sorted by identity */
    Group *left_out;
} Leaving;

static bool is_not_held_out(const Entry *entry, void *context)
{
    const Leaving *leaving = context;
    if (!bsearch(entry, leaving->held_out->items, leaving->held_out->count, sizeof *entry, compare_identities))
        return true;
    group_add(leaving->left_out, entry);
    return false;
}

static bool leave_out(Choice *choice, const char *path, Cache *cache, Error *error)
{
    AUTO(choice_destroy) Choice other = {{choice->listing.options}};
    Listing *held_out = &other.listing;
    if (!holds_files(path, path))
        listing_add(held_out, (Entry){.identity = identity_of(path)});
    else if (!list_part(&other, &(ChoiceRequest){path, path, true}, cache, error))
        return false;
    if (!held_out->count)
        return true;
    qsort(held_out->items, held_out->count, sizeof *held_out->items, compare_identities);
    listing_keep(&choice->listing, is_not_held_out, &(Leaving){held_out, &choice->left_out});
    return true;
}

static bool consider(Choice *choice, TextFiles *files, const Entry *entry, Error *error)
{
    bool is_card = is_named_as_card(entry->inner);
    if (is_card && files->options.format != READ_AUTO && files->options.format != READ_TEXT) {
        choice->other_count++;
        return true;
    }
    Contents contents;
    Error cause = {0};
    if (!take_if_text(files, entry, &contents, &cause)) {
        error_set(error, cause.kind, "%s; data.exclude leaves a file out", cause.message);
        return false;
    }
    group_add(&choice->groups[contents], entry);
    choice->has_binary_data |= contents == HOLDS_BINARY && !is_named_as_media(entry->inner);
    if (contents == HOLDS_TEXT && !is_card)
        choice->text_size += entry->size;
    if (contents == HOLDS_NO_FIELD && is_named_as_shard(entry->inner))
        choice->shard_size += entry->size;
    if (contents == HOLDS_NO_FIELD && entry->size >= choice->missing_field_size) {
        choice->missing_field = cause;
        choice->missing_field_size = entry->size;
    }
    return true;
}

/* A package.json among code is passed over. But a folder is never read for its README alone. */
static bool check_enough_is_read(const Choice *choice, const char *name, Error *error)
{
    if (choice->groups[HOLDS_NO_FIELD].count && (!choice->text_size || choice->shard_size > choice->text_size)) {
        *error = choice->missing_field;
        return false;
    }
    if (choice->text_size || !choice->groups[HOLDS_TEXT].count || !choice->has_binary_data)
        return true;
    AUTO_FREE char *text = group_text(&choice->groups[HOLDS_TEXT]), *binary = group_text(&choice->groups[HOLDS_BINARY]);
    return refusal(error, "%s: its only text is %s, and it has %s, which is not text; " SAVE_AS_TEXT, name, text,
                   binary);
}

/* Returns "", or a text such as "; skipped 2 hidden and 1 binary". */
static char *describe_skipped(const Choice *choice)
{
    const struct {
        size_t count;
        const char *kind;
    } parts[] = {
        {choice->listing.hidden_count, "hidden"},
        {choice->groups[HOLDS_BINARY].count, "binary"},
        {choice->groups[HOLDS_NO_FIELD].count, "without the field"},
        {choice->listing.excluded_count, "by data.include or data.exclude"},
        {choice->left_out.count, "that data.valid holds out"},
        {choice->other_count, choice->set.is_data_set ? "outside this split" : "of metadata"},
    };
    char *text = copy_text("");
    for (size_t i = 0; i < LENGTH(parts); i++) {
        if (!parts[i].count)
            continue;
        AUTO_FREE char *start = text;
        text = format_text("%s%s %zu %s", start, start[0] ? " and" : "; skipped", parts[i].count, parts[i].kind);
    }
    return text;
}

static void warn_of(const Group *group, const char *code, const char *name, const char *why, Reporter *reporter)
{
    AUTO_FREE char *names = group_text(group);
    if (group->count)
        report_warning(reporter, code, "%s: left out %s, %s", name, names, why);
}

static bool report_choice(const Choice *choice, const char *name, Reporter *reporter, Error *error)
{
    static const char *const splits[SET_SPLITS] = {"", " in the data set's train split",
                                                   " in the data set's valid split", " in the data set's test split"};
    const Group *groups = choice->groups;
    size_t count = groups[HOLDS_TEXT].count;
    AUTO_FREE char *skipped = describe_skipped(choice), *names = group_text(&groups[HOLDS_TEXT]);
    if (!count)
        return refusal(error, "%s: no text files%s%s%s", name,
                       choice->split ? splits[choice->split] : " in this folder", skipped,
                       groups[HOLDS_BINARY].count ? "; " SAVE_AS_TEXT : "");
    report_note(reporter, "%s: %zu text file%s%s%s; reading %s", name, count, count == 1 ? "" : "s",
                splits[choice->split], skipped, names);
    warn_of(&groups[HOLDS_BINARY], "skipped_files", name, "as not text; " SAVE_AS_TEXT, reporter);
    warn_of(
        &groups[HOLDS_NO_FIELD], "files_without_field", name,
        "as records with no text in data.field; choose another field, or set data.format=text to learn their syntax",
        reporter);
    warn_of(&choice->omitted, "outside_splits", name,
            "as no part of this data set's splits; to train on such a file, give it a name such as train_2.txt",
            reporter);
    return true;
}

bool choose_files(TextFiles *files, const ChoiceRequest *request, bool *has_held_out, Error *error)
{
    AUTO(choice_destroy) Choice choice = {{&files->options}};
    if (!list_part(&choice, request, files->cache, error))
        return false;
    if (request->left_out && !leave_out(&choice, request->left_out, files->cache, error))
        return false;
    for (size_t i = 0; i < choice.listing.count; i++)
        if (!consider(&choice, files, &choice.listing.items[i], error))
            return false;
    *has_held_out = choice.set.held_out != SET_NONE;
    return check_enough_is_read(&choice, request->name, error) &&
           report_choice(&choice, request->name, files->cache->reporter, error);
}
