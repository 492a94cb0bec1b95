#include "data/folder/tally.h"

#include "base/memory.h"
#include "data/read/file_names.h"

enum { NAMES_SHOWN = 6 };

void group_add(Group *group, const Entry *entry)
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

void tally_add(FileTally *tally, const Entry *entry, Contents contents, const Error *cause)
{
    const char *path = entry->inner;
    group_add(&tally->groups[contents], entry);
    if (contents == HOLDS_BINARY) {
        tally->has_binary_data |= !is_named_as_media(path);
        tally->has_arrow |= has_extension(path, "arrow");
        if (!is_named_as_binary(path) || has_extension(path, "pdf"))
            group_add(&tally->unreadable, entry);
    }
    if (contents == HOLDS_TEXT && !is_named_as_card(path)) {
        tally->has_mixed_formats |= tally->text_size && format_by_name(path) != tally->last_format;
        tally->last_format = format_by_name(path);
        tally->text_size += entry->size;
    }
    if (contents == HOLDS_NO_FIELD && is_named_as_shard(path))
        tally->shard_size += entry->size;
    if (contents == HOLDS_NO_FIELD && entry->size >= tally->missing_field_size) {
        tally->missing_field = *cause;
        tally->missing_field_size = entry->size;
    }
}

static const char *advice_on_binary(const FileTally *tally)
{
    if (tally->has_arrow)
        return "Arrow files, as save_to_disk writes them, are not read; export each split with to_parquet";
    return "save any text as UTF-8 with no NUL bytes, or set data.encoding for UTF-16";
}

/* A package.json among code is passed over. But a folder is never read for its README alone. */
static bool check_enough_is_read(const FileTally *tally, const char *name, Error *error)
{
    if (tally->has_arrow && !tally->groups[HOLDS_TEXT].count)
        return refusal(error, "%s: %s", name, advice_on_binary(tally));
    if (tally->groups[HOLDS_NO_FIELD].count && (!tally->text_size || tally->shard_size > tally->text_size)) {
        *error = tally->missing_field;
        return false;
    }
    if (tally->text_size || !tally->groups[HOLDS_TEXT].count || !tally->has_binary_data)
        return true;
    AUTO_FREE char *text = group_text(&tally->groups[HOLDS_TEXT]), *binary = group_text(&tally->groups[HOLDS_BINARY]);
    return refusal(error, "%s: its only text is %s, and it has %s, which is not text; %s", name, text, binary,
                   advice_on_binary(tally));
}

/* Returns "", or a text such as "; skipped 2 hidden and 1 binary". */
static char *describe_skipped(const FileTally *tally, const Listing *listing)
{
    const struct {
        size_t count;
        const char *kind;
    } parts[] = {
        {listing->hidden_count, "hidden"},
        {tally->groups[HOLDS_BINARY].count, "binary"},
        {tally->groups[HOLDS_NO_FIELD].count, "without the field"},
        {listing->excluded_count, "by data.include or data.exclude"},
        {tally->left_out.count, "that data.valid holds out"},
        {tally->other_count, tally->split ? "outside this split" : "of metadata"},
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

static void warn_of_left_out(const FileTally *tally, const char *name, Reporter *reporter)
{
    AUTO_FREE char *unreadable = group_text(&tally->unreadable), *omitted = group_text(&tally->omitted);
    AUTO_FREE char *fieldless = group_text(&tally->groups[HOLDS_NO_FIELD]);
    if (tally->unreadable.count)
        report_warning(reporter, "skipped_files", "%s: left out %s, as not text; %s; data.exclude skips a file quietly",
                       name, unreadable, advice_on_binary(tally));
    if (tally->groups[HOLDS_NO_FIELD].count)
        report_warning(reporter, "files_without_field", "%s: left out %s, as giving no text for data.field; %s", name,
                       fieldless, tally->missing_field.message);
    if (tally->omitted.count)
        report_warning(reporter, "outside_splits",
                       "%s: left out %s, as no part of this data set's splits; to hold such a file out, set data.valid "
                       "to it; to train on it, name it like the train split's files",
                       name, omitted);
}

static void warn_of_taken(const FileTally *tally, const char *name, Reporter *reporter)
{
    AUTO_FREE char *held_out = group_text(&tally->named_as_held_out);
    if (tally->named_as_held_out.count && tally->named_as_held_out.count < tally->groups[HOLDS_TEXT].count)
        report_warning(reporter, "splits_joined",
                       "%s: found no train split, so %s will be read with the rest; to keep such a file out of "
                       "training, name it in data.valid or data.exclude",
                       name, held_out);
    if (tally->split && tally->has_mixed_formats)
        report_warning(reporter, "mixed_formats",
                       "%s: this split has files in several formats, and all are read; if they are copies of one text, "
                       "choose one format with data.include",
                       name);
}

bool tally_report(const FileTally *tally, const Listing *listing, const char *name, Reporter *reporter, Error *error)
{
    static const char *const splits[SET_SPLITS] = {"", " in the data set's train split",
                                                   " in the data set's valid split", " in the data set's test split"};
    if (!check_enough_is_read(tally, name, error))
        return false;
    size_t count = tally->groups[HOLDS_TEXT].count;
    AUTO_FREE char *skipped = describe_skipped(tally, listing), *names = group_text(&tally->groups[HOLDS_TEXT]);
    if (!count) {
        error_set(error, ERROR_REFUSED, "%s: no text files%s%s", name,
                  tally->split ? splits[tally->split] : " in this folder", skipped);
        if (tally->groups[HOLDS_BINARY].count)
            error_append(error, "; %s", advice_on_binary(tally));
        return false;
    }
    report_note(reporter, "%s: %zu text file%s%s%s; reading %s", name, count, count == 1 ? "" : "s",
                splits[tally->split], skipped, names);
    warn_of_left_out(tally, name, reporter);
    warn_of_taken(tally, name, reporter);
    return true;
}

void tally_destroy(FileTally *tally)
{
    for (Contents kind = 0; kind < CONTENT_KINDS; kind++)
        free(tally->groups[kind].names);
    free(tally->omitted.names);
    free(tally->left_out.names);
    free(tally->unreadable.names);
    free(tally->named_as_held_out.names);
}
