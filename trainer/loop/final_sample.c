#include "trainer/loop/final_sample.h"

#include <stdlib.h>

#include "base/memory.h"
#include "trainer/infer/generation.h"

enum { SAMPLE_TOKENS = 100 };

typedef struct {
    Listener listener;
    const RunControl *control;
} StopWatcher;

static bool go_on_unless_stopped(Listener *listener, const char *text, Error *error)
{
    return !((StopWatcher *)listener)->control->stop || failure(error, "stopped");
}

void run_show_sample(Run *run, const RunControl *control)
{
    if (!run->reporter || !run->data.tokenizer || run->state.schedule.step == 0)
        return;
    StopWatcher watcher = {{go_on_unless_stopped}, control};
    GenerationRequest request = {
        .engine = run->engine,
        .model = &run->state.config.model,
        .tokenizer = run->data.tokenizer,
        .prompt = "",
        .tokens = SAMPLE_TOKENS,
        .documents = 1,
        .sampling = SAMPLING_DEFAULTS,
        .listener = &watcher.listener,
    };
    Generation sample;
    Error error;
    if (!generate(&sample, &request, &error)) {
        report_note(run->reporter, "no sample: %s", error.message);
    } else if (sample.text_size) {
        char *note = format_text("\nA sample; `hslm generate %s` gives more:\n\n%s\n", run->folder, sample.text);
        run->reporter->note(run->reporter, note); /* report_note would cut a long one, maybe inside a character */
        free(note);
    }
    generation_destroy(&sample);
}
