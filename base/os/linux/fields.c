#include "base/os/linux/fields.h"

#include <math.h>

#include "base/memory.h"
#include "base/paths.h"

char *read_field(const char *folder, const char *name, const char *label)
{
    AUTO_FREE char *path = path_join(folder, name);
    AUTO_CLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; file && getline(&line, &room, file) > 0;)
        if (strncmp(line, label, strlen(label)) == 0) {
            line[strcspn(line, "\n")] = '\0';
            const char *rest = line + strlen(label);
            return copy_text(rest + strspn(rest, ": \t"));
        }
    return NULL;
}

double read_amount(const char *folder, const char *name, const char *label)
{
    AUTO_FREE char *field = read_field(folder, name, label);
    return field && field[0] >= '0' && field[0] <= '9' ? strtod(field, NULL) : NAN;
}
