#include "trainer/trace/trace_file.h"

#include <string.h>

#include "base/memory.h"
#include "base/paths.h"
#include "trainer/run_folder/metrics.h"
#include "trainer/run_folder/run_files.h"

bool begins_like_trace(const char *path)
{
    char start[32] = "";
    AUTO_CLOSE FILE *file = fopen(path, "rbe");
    if (!file || !fgets(start, sizeof start, file))
        return false;
    return strstr(start, "\"event\"") && strstr(start, "\"op\"");
}

bool is_trace_file(const char *path)
{
    return begins_like_trace(path) || strcmp(path_name(path), RUN_TRACE) == 0;
}

typedef struct {
    VisitEvent *visit;
    void *context;
    double later_version; /* 0 unless a line was too new to read */
} Scan;

static void visit_if_op(void *context, const cJSON *line)
{
    Scan *scan = context;
    double version = json_number(line, "version");
    if (version > TRACE_VERSION)
        scan->later_version = version;
    else if (strcmp(json_text(line, "event"), "op") == 0 && json_text(line, "name") && json_text(line, "sha256"))
        scan->visit(scan->context, line);
}

bool trace_file_scan(const char *path, VisitEvent *visit, void *context, Error *error)
{
    Scan scan = {visit, context};
    if (!event_file_scan(path, visit_if_op, &scan, error))
        return false;
    if (scan.later_version != 0)
        return refusal(error, "%s: a trace of version %g, but this hslm reads up to %d; use a newer one", path,
                       scan.later_version, TRACE_VERSION);
    return true;
}

const cJSON *trace_next_output(const cJSON *line, const cJSON *output)
{
    return output == line ? cJSON_GetArrayItem(json_member(line, "also"), 0) : output->next;
}
