#pragma once

#include "data/builtin/grammar.h"

extern const GrammarRule story_rules[];
