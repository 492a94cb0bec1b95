#include "cli/terminal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/render/units.h"

enum { BAR_CELLS = 24, LINE_LIMIT = 256 };
static const double REDRAW_SECONDS = 0.1;

/* There is one standard error, so there is one bar. */
static struct {
    char task[96];
    double began_at, began_with; /* the time and `done` of the first report; a resumed task starts above 0 */
    double drawn_at;
    bool visible;
} bar;

void terminal_clear(void)
{
    if (bar.visible)
        fputs("\r\033[K", stderr);
    bar.visible = false;
}

static void print_note(Reporter *self, const char *line)
{
    terminal_clear();
    fprintf(stderr, "%s\n", line);
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static void describe_progress(char line[LINE_LIMIT], double done, double total, double elapsed)
{
    if (total <= 0) {
        snprintf(line, LINE_LIMIT, "%s  %s", bar.task, count_text((int64_t)done).text);
        return;
    }
    double share = fmax(0, fmin(1, done / total));
    char cells[BAR_CELLS + 1] = {0};
    for (int cell = 0; cell < BAR_CELLS; cell++)
        cells[cell] = cell < (int)(share * BAR_CELLS) ? '#' : '-';
    int used = snprintf(line, LINE_LIMIT, "%s [%s] %2.0f%%", bar.task, cells, floor(100 * share));
    if (done > bar.began_with) {
        double left = elapsed * (total - done) / (done - bar.began_with);
        snprintf(line + used, LINE_LIMIT - (size_t)used, "  %s left", duration_text(left).text);
    }
}

static void draw_progress(Reporter *self, const char *task, double done, double total)
{
    double now = clock_seconds();
    if (done == total && total > 0) {
        terminal_clear();
        bar.task[0] = '\0';
        return;
    }
    if (strncmp(task, bar.task, sizeof bar.task - 1) != 0 || done < bar.began_with) {
        snprintf(bar.task, sizeof bar.task, "%s", task);
        bar.began_at = now;
        bar.began_with = done;
    }
    if (bar.visible && now - bar.drawn_at < REDRAW_SECONDS)
        return;
    char line[LINE_LIMIT];
    describe_progress(line, done, total, now - bar.began_at);
    fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
    bar.drawn_at = now;
    bar.visible = true;
}

static void print_warning(Reporter *self, const char *message)
{
    terminal_clear();
    fprintf(stderr, "warning: %s\n", message);
}

Reporter *terminal_reporter(const Arguments *arguments)
{
    static Reporter reporter = {.warn = print_warning};
    const char *kind = getenv("TERM");
    bool quiet = flag_given(arguments, "--quiet"),
         can_draw = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    reporter.note = quiet ? NULL : print_note;
    reporter.progress = !quiet && can_draw ? draw_progress : NULL;
    return &reporter;
}
