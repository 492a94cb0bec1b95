#include "trainer/config/recipe.h"

#include <math.h>
#include <omp.h>

#include "base/math/portable_math.h"
#include "trainer/config/config_keys.h"

/* One size of model. A run takes the largest that it has enough of both for. */
typedef struct {
    double text_tokens; /* in the training text, below which it would learn the text by heart */
    double seen_tokens; /* drawn in the whole run, below which a smaller model gets further */
    int vocab, context, embed, hidden, blocks, batch;
} ModelSize;

/* From embed 256 on, each width is a multiple of 256, which llama.cpp packs as trits. */
// clang-format off
static const ModelSize sizes[] = {
    /* text   seen    vocab  context  embed  hidden  blocks  batch */
    {0,       0,       1024,      32,    32,     64,      1,     8},
    {4e3,     1.5e5,   2048,      64,    64,    128,      1,    12},
    {1e4,     6e5,     3072,      64,    64,    128,      2,    16},
    {7e4,     1.3e6,   4096,     128,    96,    256,      2,    12},
    {4e5,     5e6,     6144,     128,   128,    384,      3,    24},
    {1.5e6,   1.6e7,   8192,     256,   256,    512,      3,    24},
    {6e6,     6e7,    12288,     256,   256,    768,      6,    32},
    {2e7,     2e8,    16384,     256,   512,   1536,      6,    64},
    {2e8,     2e9,    32768,     512,   768,   2048,     12,   128},
};
// clang-format on

/* One thread trains about this many tokens a second, divided by the model's weights. A guess is enough for a size. */
#define THREAD_SPEED 1.2e10
#define BYTES_PER_TOKEN 3.5 /* until the text is encoded */
#define WEIGHT_DECAY_MIN 0.05
enum { EPOCH_STEPS_MIN = 16, EPOCH_WINDOWS_MIN = 32, DECAY_STEPS_MIN = 4, LONG_CONTEXT = 512 };

bool recipe_is_open(const Config *config)
{
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_auto(key, config))
            return true;
    return false;
}

void recipe_keep_choices(Config *config, const Config *stored)
{
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_auto(key, config))
            key_copy(key, config, stored);
}

void recipe_keep_model(Config *config, const Config *stored)
{
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_in(key, "model") && key_field(key, config) != &config->model.context && key_is_auto(key, config))
            key_copy(key, config, stored);
}

/* Counts the weights of the blocks and the head. The embedding is only looked up, so it costs no time. */
static double weights_of(const ModelSize *size)
{
    return size->embed * (size->vocab + size->blocks * (4.0 * size->embed + 3.0 * size->hidden));
}

/* Returns about how many tokens a model of that size would draw in the run. */
static double tokens_seen(const Config *config, const ModelSize *size, double text_tokens)
{
    if (config->train.seconds > 0)
        return config->train.seconds * omp_get_max_threads() * THREAD_SPEED / weights_of(size);
    if (config->train.epochs > 0)
        return config->train.epochs * text_tokens;
    return (double)config->train.steps * size->batch * size->context;
}

static const ModelSize *largest_in_budget(const Config *config, double text_tokens)
{
    size_t count = 1;
    for (; count < LENGTH(sizes); count++) {
        ModelSize next = sizes[count];
        if (config->model.vocab > next.vocab) /* a large tokenizer's head takes time from the blocks */
            next.vocab = config->model.vocab;
        if (tokens_seen(config, &next, text_tokens) < next.seen_tokens)
            break;
    }
    return &sizes[count - 1];
}

/* The words of a text grow as a power of its length, which is Heaps' law. */
size_t recipe_choose_vocab(const void *config, uint64_t text_bytes)
{
    double by_text = 64 * ceil((TOKEN_FIRST_MERGE + 0.4 * portable_pow((double)text_bytes + 1, 0.6)) / 64);
    return (size_t)fmin(by_text, largest_in_budget(config, (double)text_bytes / BYTES_PER_TOKEN)->vocab);
}

/* Returns the most heads that are wide enough, have an even width, and share the keys evenly. */
static int heads_for(const ModelSpec *model)
{
    int least = model->kv_heads ? model->kv_heads : 1, heads = model->embed / (model->embed < 256 ? 32 : 64);
    while (heads > least && (model->embed % (2 * heads) != 0 || heads % least != 0))
        heads--;
    return heads > least ? heads : least;
}

static void choose_count(int *field, double value)
{
    if (*field == VALUE_AUTO)
        *field = (int)fmin(WIDTH_MAX, fmax(1, value));
}

/* Keeps two digits, which is all that a rule of thumb has. */
static void choose_number(double *field, double value)
{
    AUTO_FREE char *digits = format_text("%.2g", value);
    if (*field == VALUE_AUTO)
        *field = strtod(digits, NULL);
}

static double ids_in_use(const Dataset *data)
{
    return data->tokenizer ? (double)tokenizer_vocab(data->tokenizer)
                           : fmax((double)data->train.vocab, (double)data->valid.vocab);
}

/* A window holds one chat, so it is as long as the longest. A pretrained model keeps a long context if the text allows.
 */
static double context_for(const ModelSpec *model, const ModelSize *size, const Dataset *data)
{
    double most = model->max_context ? fmin(model->max_context, LONG_CONTEXT) : LONG_CONTEXT;
    if (data->train.chats.count)
        return fmin(most, fmax((double)conversations_longest(&data->train.chats),
                               (double)conversations_longest(&data->valid.chats)) -
                              1);
    double fitting = fmin((double)data->train.count / EPOCH_WINDOWS_MIN, (double)data->valid.count - 1);
    return fmin(fitting, model->max_context ? most : size->context);
}

/* Weight decay forgets an update in 1 / (lr · weight_decay) steps. That should be about one pass over the text: less if
 * the run makes many passes, or the model has many weights for each token. This is all that keeps it from overfitting.
 */
static double weight_decay_for(const Config *config, double text_tokens)
{
    const ModelSpec *model = &config->model;
    ModelSize chosen = {
        0, 0, model->vocab, model->context, model->embed, model->hidden, model->blocks, config->train.batch};
    double epochs = fmax(1, tokens_seen(config, &chosen, text_tokens) / text_tokens);
    if (config->train.seconds > 0 && config->train.max_epochs > 0)
        epochs = fmin(epochs, config->train.max_epochs);
    double memory = 1.8 / sqrt(sqrt(epochs)) * sqrt(fmin(1, 8 * text_tokens / weights_of(&chosen)));
    double steps = fmax(DECAY_STEPS_MIN, memory * text_tokens / chosen.batch / chosen.context);
    return config->optimizer.lr > 0 ? fmax(WEIGHT_DECAY_MIN, 1 / (config->optimizer.lr * steps)) : 0;
}

void recipe_choose(Config *config, const Dataset *data, Reporter *reporter)
{
    if (config->model.vocab == VALUE_AUTO)
        config->model.vocab = (int)ids_in_use(data);
    double text = (double)data->train.count;
    const ModelSize *size = largest_in_budget(config, text);
    while (size->text_tokens > text)
        size--;

    ModelSpec *model = &config->model;
    choose_count(&model->context, context_for(model, size, data));
    if (data->train.chats.count) /* from here on, their padding counts too */
        text = (double)data->train.chats.count * model->context;
    choose_count(&model->embed, size->embed);
    choose_count(&model->hidden, (double)size->hidden * model->embed / size->embed);
    choose_count(&model->blocks, size->blocks);
    choose_count(&model->heads, heads_for(model));
    double batch = fmin(size->batch * size->context, text / EPOCH_STEPS_MIN) / model->context;
    choose_count(&config->train.batch, fmax(batch, config->train.shards));

    OptimizerSpec *optimizer = &config->optimizer;
    choose_number(&optimizer->lr, 0.11 / sqrt(model->embed));
    choose_number(&optimizer->weight_decay, weight_decay_for(config, text));
    report_note(reporter,
                "recipe: vocab %d, context %d, embed %d, hidden %d, blocks %d, heads %d, batch %d, lr %g, "
                "weight_decay %g",
                model->vocab, model->context, model->embed, model->hidden, model->blocks, model->heads,
                config->train.batch, optimizer->lr, optimizer->weight_decay);
}
