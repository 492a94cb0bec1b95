/* Removing the passwords and queries that release 0.1.0 stored with a run's URLs. A file with none is not touched. */
#pragma once

#include "base/error.h"

bool conceal_urls_in_run(const char *folder, Error *error); /* its states, its log and its config.json */

/* A damaged config is left alone, and is reported where it is needed. */
bool conceal_urls_in_config(const char *path, Error *error);
