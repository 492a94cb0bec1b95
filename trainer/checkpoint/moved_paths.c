#include "trainer/checkpoint/moved_paths.h"

#include "base/files.h"
#include "base/paths.h"
#include "data/folder/listing.h"
#include "trainer/config/config_keys.h"

static void find_moved_path(char *path, char *stored, const char *old_folder, const char *new_folder)
{
    if (path[0] != '/' || stored[0] != '/' || strcmp(path_name(path), path_name(stored)) != 0)
        return;
    AUTO_FREE char *moved = path_moved_along(stored, old_folder, new_folder);
    if (!leads_to_files(path))
        snprintf(path, CONFIG_TEXT_SIZE, "%s", !leads_to_files(stored) && leads_to_files(moved) ? moved : stored);
    if (strcmp(path, moved) == 0)
        snprintf(stored, CONFIG_TEXT_SIZE, "%s", moved);
}

void find_moved_paths(Config *config, StateFile *from, bool inherited_only)
{
    Config *stored = &from->state.config;
    AUTO_FREE char *folder = path_folder(from->path);
    AUTO_FREE char *new_folder = path_absolute(NULL, folder);
    for (const ConfigKey *key = config_keys; from->state.folder[0] && key->name; key++) {
        bool is_path = key->type == KEY_PATH || key->type == KEY_SOURCE;
        if (is_path && !(inherited_only && key_differs(key, config, stored)))
            find_moved_path(key_field(key, config), key_field(key, stored), from->state.folder, new_folder);
    }
}
