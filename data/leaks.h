/* Two ways to hold out only lines that are not trained on. Each fills an empty set, and reads the source twice. */
#pragma once

#include "data/held_out/lines.h"
#include "data/passages.h"

/* Holds out passages as passages_hold_out does, less the long lines that have a copy on the other side. Short lines
 * with such a copy are taken out too if they would be most of what is left. */
bool hold_out_passages_without_leaks(const Passages *passages, uint64_t wanted, Source *source, Spelling spelling,
                                     TokenSpans *held_out, Error *error);

/* Lets each line's hash pick its side. The set stays empty if the lines are all alike, or far too long. */
bool hold_out_lines(const Passages *passages, Source *source, Spelling spelling, TokenSpans *held_out, Error *error);
