/* The program's version and commit. cmake/Version.cmake writes the definitions. */
#pragma once

extern const char hslm_version[];
extern const char hslm_commit[]; /* with "-dirty" after uncommitted changes; "unknown" in a bare copy of the source */
