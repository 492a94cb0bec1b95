/* Cuts a stream of JSON into records: the values that follow one another, or the items of the one list that the stream
 * holds. It follows only strings and brackets, and leaves the rest of the syntax to the parser. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Two bytes of text can make a value that takes a hundred bytes of memory, so a record's values have a limit too. */
enum { JSON_RECORD_VALUES_MAX = 1 << 21 };

typedef struct {
    uint64_t lines, characters; /* that come before it: in the stream, and on its line */
} JsonPlace;

typedef enum {
    JSON_AT_START,
    JSON_IN_SEQUENCE, /* the stream is not a list */
    JSON_AFTER_BRACKET,
    JSON_AFTER_ITEM,
    JSON_AFTER_COMMA,
    JSON_AFTER_LIST,
} JsonStage;

/* Zero it, and free `record` at the end. */
typedef struct {
    char *record; /* so far, with a NUL after it */
    size_t size, room;
    bool is_whole, is_too_large;
    JsonPlace start, place; /* of the record, and of the next byte */

    JsonStage stage;
    bool in_record, in_word, in_string, escaped;
    size_t depth, values;
} JsonCutter;

/* Reads until a record is whole, the list has closed or the text is used up, and moves *at. Pieces may end anywhere.
 * A refusal begins with the line and column; the caller prepends the file's name. */
bool json_cut(JsonCutter *cutter, const char **at, const char *end, Error *error);
bool json_cut_end(JsonCutter *cutter, Error *error); /* at the stream's end, which may make a last record whole */

const char *json_skip_blanks(const char *at, const char *end);

/* Puts the line and column of a byte of the record before the message, and returns false. */
bool json_locate_error(const JsonCutter *cutter, size_t offset, Error *error);
