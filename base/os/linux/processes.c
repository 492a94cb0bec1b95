/* Reads facts on other processes from /proc. */
#include <math.h>

#include "base/memory.h"
#include "base/os/linux/fields.h"
#include "base/os/system.h"

pid_t system_parent_of(pid_t process)
{
    AUTO_FREE char *folder = format_text("/proc/%d", (int)process);
    return (pid_t)fmax(0, read_amount(folder, "status", "PPid"));
}

bool system_command_line_has(pid_t process, const char *text)
{
    AUTO_FREE char *path = format_text("/proc/%d/cmdline", (int)process);
    AUTO_CLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *word = NULL;
    for (size_t room = 0; file && getdelim(&word, &room, '\0', file) > 0;)
        if (strstr(word, text))
            return true;
    return false;
}
