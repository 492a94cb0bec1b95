#include "data/tokenize.h"

#include "base/os/system.h"
#include "base/render/units.h"
#include "tokenizer/bpe/encoder.h"
#include "tokenizer/bpe/learner.h"

/* It cannot follow the machine's memory, since the merges must not. The grammar shows all that it has in very little,
 * and so a first run starts at once. */
static size_t sample_limit(const Source *source, size_t vocab)
{
    return source->kind == SOURCE_STORIES ? 1 << 20 : vocab <= 8192 ? 16 << 20 : 32 << 20;
}

static bool check_memory(const Source *source, const TokenSample *sample, Error *error)
{
    size_t needed = LEARNER_MEMORY_PER_BYTE * sample->count, available = system_available_memory();
    return needed <= available ||
           refusal(error,
                   "%s: learning merges needs about %zu MB more, and %zu MB are free; learn them elsewhere or "
                   "from less text with `hslm data learn`, and set data.merges",
                   source->name, needed / 1000000, available / 1000000);
}

static bool pour(Source *source, const Split *split, Sink *const sinks[PARTS], const char *task, Error *error)
{
    return split ? split_stream(split, source, sinks, task, error) : source_stream(source, sinks[PART_TRAIN], task, error);
}

static void report_learning(const Source *source, const TokenSample *sample, size_t learned, size_t vocab)
{
    if (sample->seen > sample->count && source->kind != SOURCE_STORIES)
        report_note(source->reporter,
                    "%s: merges were learned from a sample of %s of its %s bytes, in %d evenly spread pieces",
                    source->name, count_text((int64_t)sample->count).text, count_text((int64_t)sample->seen).text,
                    SAMPLE_PIECES);
    if (learned < vocab)
        report_note(source->reporter,
                    "%s: learning stopped early, since the text ran out of pairs after %zu merges: the vocabulary has "
                    "%zu ids, not %zu",
                    source->name, learned - TOKEN_FIRST_MERGE, learned, vocab);
}

Tokenizer *tokenize_learn(Source *source, const Split *split, size_t vocab, Error *error)
{
    TokenSample sample = sample_create(sample_limit(source, vocab));
    Tokenizer *tokenizer = NULL;
    bool ok = pour(source, split, (Sink *const[PARTS]){&sample.sink}, "reading", error);
    sample_finish(&sample);
    if (ok && check_memory(source, &sample, error)) {
        tokenizer = tokenizer_from_merges(learn_merges(&sample, vocab, source->reporter));
        report_learning(source, &sample, tokenizer_vocab(tokenizer), vocab);
    }
    sample_destroy(&sample);
    return tokenizer;
}

bool tokenize_encode(Source *source, const Split *split, const Tokenizer *tokenizer, const char *const paths[PARTS],
                     Error *error)
{
    TokenWriter writers[PARTS] = {0};
    Encoder *encoders[PARTS] = {0};
    Sink *sinks[PARTS] = {0};
    bool ok = true;
    for (Part part = 0; ok && part < PARTS; part++)
        if (paths[part] && (ok = token_writer_open(&writers[part], paths[part], error))) {
            encoders[part] = source->kind == SOURCE_TOKENS ? NULL : encoder_create(tokenizer_merges(tokenizer), &writers[part].sink);
            sinks[part] = encoders[part] ? encoder_sink(encoders[part]) : &writers[part].sink;
        }
    ok = ok && pour(source, split, sinks, "encoding", error);
    for (Part part = 0; part < PARTS; part++) {
        ok = ok && (!encoders[part] || encoder_finish(encoders[part], error)) &&
             (!paths[part] || token_writer_commit(&writers[part], error));
        encoder_destroy(encoders[part]);
        token_writer_abandon(&writers[part]);
    }
    return ok;
}
