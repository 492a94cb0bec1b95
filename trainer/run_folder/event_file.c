#include "trainer/run_folder/event_file.h"

#include <errno.h>

#include "base/files.h"
#include "base/url.h"

enum { LINE_LIMIT = 1 << 17 };

int64_t event_step(const cJSON *event)
{
    int64_t step;
    return json_to_int64(json_member(event, "step"), &step) ? step : -1;
}

void event_write(void *context, const cJSON *event)
{
    AUTO_FREE char *line = json_print(event, JSON_ONE_LINE);
    fprintf(context, "%s\n", line);
}

/* Returns the size of the next line, or EOF. A line past the limit reads as empty, and one with no newline as EOF. */
static int read_line(FILE *file, char line[LINE_LIMIT])
{
    int size = 0;
    for (int byte; (byte = getc(file)) != '\n';) {
        if (byte == EOF)
            return EOF;
        if (size < LINE_LIMIT)
            line[size++] = (char)byte;
    }
    return size < LINE_LIMIT ? size : 0;
}

bool event_file_scan(const char *path, VisitEvent *visit, void *context, Error *error)
{
    AUTO_CLOSE FILE *file = fopen(path, "rbe");
    if (!file)
        return refusal(error, "%s: %s", path, strerror(errno));
    AUTO_FREE char *line = allocate(LINE_LIMIT, 1);
    for (int size; (size = read_line(file, line)) != EOF;) {
        Error torn;
        AUTO_JSON cJSON *event = json_parse(line, (size_t)size, &torn);
        json_conceal_urls(json_member(event, "changed")); /* an older release logged whole URLs there */
        if (json_text(event, "event") && event_step(event) >= 0)
            visit(context, event);
    }
    if (ferror(file))
        return refusal(error, "%s: %s", path, strerror(errno));
    return true;
}

typedef struct {
    FILE *stream;
    int64_t last_step;
} CutBack;

static void keep_unless_later(void *context, const cJSON *event)
{
    const CutBack *cut = context;
    if (event_step(event) <= cut->last_step)
        event_write(cut->stream, event);
}

bool event_file_cut_back(const char *path, ScanEvents *scan, int64_t last_step, Error *error)
{
    if (!path_exists(path))
        return true;
    AUTO(atomic_file_abandon) AtomicFile file = {0};
    if (!atomic_file_open(&file, path, error))
        return false;
    return scan(path, keep_unless_later, &(CutBack){file.stream, last_step}, error) && atomic_file_commit(&file, error);
}
