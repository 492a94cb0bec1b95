/* How a child ended, and what it printed. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/paths.h"
#include "study/run/child.h"

enum { LOG_TAIL = 900, RESULT_LIMIT = 1 << 20 };

/* The log's last lines, from no earlier than the newest command in it. */
static void append_log(const char *stem, Error *error)
{
    char *path = format_text("%s.log", stem), tail[LOG_TAIL + 1] = "";
    FILE *log = fopen(path, "rbe");
    if (log) {
        fseek(log, -LOG_TAIL, SEEK_END); /* which fails on a shorter log, and leaves us at its start */
        tail[fread(tail, 1, LOG_TAIL, log)] = '\0';
        fclose(log);
    }
    char *line = strchr(tail, '\n'), *rest;
    for (char *later; line && (later = strstr(line, "\n$ "));)
        line = strchr(later + 1, '\n');
    for (line = line ? strtok_r(line, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest))
        error_append(error, "\n  %s", line);
    free(path);
}

bool child_succeeded(const Child *child, Error *error)
{
    const char *name = path_name(child->stem);
    int status = child->status;
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return true;
    if (WIFSIGNALED(status))
        error_set(error, ERROR_FAILED, "%s crashed (%s)", name, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == ERROR_REFUSED)
        error_set(error, ERROR_REFUSED, "%s was refused", name);
    else if (WEXITSTATUS(status) == 128 + SIGTERM)
        error_set(error, ERROR_FAILED, "%s was stopped from outside, as by a time limit", name);
    else
        error_set(error, ERROR_FAILED, "%s failed with exit status %d", name, WEXITSTATUS(status));
    append_log(child->stem, error);
    return false;
}

/* The JSON value that opens at `brace`. What stands before that on its line is a label, and is taken off each line. */
static cJSON *parse_labelled(const char *line, const char *brace)
{
    const char *label = line;
    size_t label_size = (size_t)(brace - line);
    char *text = allocate(strlen(line) + 1, 1), *end = text;
    while (*line) {
        line += strncmp(line, label, label_size) == 0 ? label_size : 0;
        size_t size = strcspn(line, "\n");
        end = stpncpy(end, line, size);
        line += size + (line[size] == '\n');
    }
    cJSON *value = cJSON_Parse(text); /* which leaves alone what follows the value */
    free(text);
    return value;
}

cJSON *child_result(const Child *child, const char *key, Error *error)
{
    char *path = format_text("%s.out", child->stem);
    size_t size;
    char *text = read_file(path, RESULT_LIMIT, &size, error);
    cJSON *result = NULL;
    for (const char *line = text; line && !result; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *brace = line + strcspn(line, "{\n");
        result = *brace == '{' ? parse_labelled(line, brace) : NULL;
        if (!json_member(result, key)) {
            cJSON_Delete(result);
            result = NULL;
        }
    }
    if (!result)
        error_set(error, ERROR_FAILED, "%s: the command ended well, but printed no JSON with %s", path, key);
    free(text);
    free(path);
    return result;
}
