/* The grammar of the `builtin` source. A story draws its cast once and follows one of twelve plots, so its names,
 * pronouns, places and things are consistent. Saved states record the hashes of this text, so it must never change. */
#pragma once

#include "data/builtin/grammar.h"

extern const GrammarRule story_rules[];
