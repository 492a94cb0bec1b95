#pragma once

#include "data/builtin/grammar.h"

extern const Rule story_rules[];
