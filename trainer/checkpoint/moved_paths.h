/* Finding a run's data again after the run, the data or both have moved. */
#pragma once

#include "trainer/checkpoint/state.h"

/* Repairs each path in `config` that does not exist but has the file name of the stored one. It becomes the stored
 * path, or the place where that would be had it moved along with the run. The stored config is updated too, so that
 * the move does not count as a change. With `inherited_only`, a path that differs from the stored one is left alone,
 * since a run in a new folder may be meant to have other data. */
void find_moved_paths(Config *config, StateFile *from, bool inherited_only);
