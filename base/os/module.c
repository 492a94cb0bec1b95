#include "base/os/module.h"

#include <dlfcn.h>

#include "base/memory.h"
#include "base/os/system.h"
#include "base/paths.h"

static bool find_symbol(const ModuleStamp **found, const char *path, const ModuleRequest *request, Error *error)
{
    if (!path_exists(path))
        return refusal(error, "this hslm was built without %s (there is no %s); %s", request->feature, path,
                       request->how_to_build);
    void *library = system_load_library(path);
    if (!library)
        return refusal(error, "cannot load %s (%s); %s", request->name, dlerror(), request->how_to_load);
    const ModuleStamp *stamp = *found = dlsym(library, request->symbol);
    if (!stamp || strcmp(stamp->commit, request->stamp.commit) != 0 || stamp->table_size != request->stamp.table_size)
        return refusal(error, "%s is from another build of hslm; build or install both again", path);
    return true;
}

static char *module_path(const char *file, Error *error)
{
    AUTO_FREE char *within = format_text("lib/hslm/%s", file);
    return path_in_prefix(within, error);
}

bool module_is_installed(const char *file)
{
    AUTO_FREE char *path = module_path(file, &(Error){0});
    return path && path_exists(path);
}

const void *module_load(const ModuleRequest *request, Error *error)
{
    AUTO_FREE char *path = module_path(request->file, error);
    const ModuleStamp *found = NULL;
    return path && find_symbol(&found, path, request, error) ? found : NULL;
}

char *path_in_prefix(const char *path, Error *error)
{
    AUTO_FREE char *executable = system_executable_path(error);
    if (!executable)
        return NULL;
    AUTO_FREE char *bin = path_folder(executable);
    AUTO_FREE char *prefix = path_folder(bin);
    return path_join(prefix, path);
}
