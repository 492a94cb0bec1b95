#include "diagnose/change_effect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "study/judge/statistics.h"
#include "study/report/report.h"

/* Positions whose logits are held at once. */
enum { POSITIONS = 64 };

typedef struct {
    double divergence; /* summed over positions */
    size_t flips, unequal;
} Distance;

static int likeliest(const double *logits, int vocab)
{
    int best = 0;
    for (int i = 1; i < vocab; i++)
        best = logits[i] > logits[best] ? i : best;
    return best;
}

static double log_total(const double *logits, int vocab, double largest)
{
    double total = 0;
    for (int i = 0; i < vocab; i++)
        total += exp(logits[i] - largest);
    return largest + log(total);
}

/* KL(p ‖ q) = Σ p (r - 1 - log r) with r = q / p. No term is negative, so a tiny divergence is not lost in the sum. */
static void take_position(Distance *distance, const double *before, const double *after, int vocab)
{
    int best_before = likeliest(before, vocab), best_after = likeliest(after, vocab);
    double total_before = log_total(before, vocab, before[best_before]);
    double total_after = log_total(after, vocab, after[best_after]);
    for (int i = 0; i < vocab; i++) {
        double log_p = before[i] - total_before, log_q = after[i] - total_after, log_r = log_q - log_p;
        distance->divergence += log_r < 1 ? exp(log_p) * (expm1(log_r) - log_r) : exp(log_q) - exp(log_p) * (1 + log_r);
    }
    distance->flips += best_before != best_after;
    distance->unequal += memcmp(before, after, (size_t)vocab * sizeof *before) != 0;
}

static bool take_window(Distance *distance, Engine *const engines[2], const Token *window, int context, int vocab,
                        double *logits, Error *error)
{
    double *before = logits, *after = logits + (size_t)POSITIONS * (size_t)vocab;
    for (int first = 0; first < context; first += POSITIONS) {
        int end = context - first < POSITIONS ? context : first + POSITIONS;
        if (!engines[0]->logits(engines[0], window, first, end, before, error) ||
            !engines[1]->logits(engines[1], window, first, end, after, error))
            return false;
        for (size_t row = 0; row < (size_t)(end - first); row++)
            take_position(distance, before + row * (size_t)vocab, after + row * (size_t)vocab, vocab);
    }
    return true;
}

static bool measure_distance(Distance *distance, const Scoring *before, const Scoring *after, Reporter *reporter,
                             Error *error)
{
    Engine *const engines[2] = {before->model.engine, after->model.engine};
    WindowGrid windows = before->evaluation.windows;
    int vocab = before->model.config.model.vocab;
    Token *window = allocate((size_t)windows.context, sizeof *window);
    double *logits = allocate((size_t)2 * POSITIONS * (size_t)vocab, sizeof *logits);
    bool ok = true;
    for (size_t k = 0; ok && k < windows.count; k++) {
        ok = token_file_read(&before->tokens, k * windows.stride, (size_t)windows.context, window, error) &&
             take_window(distance, engines, window, windows.context, vocab, logits, error);
        report_progress(reporter, "comparing", (double)k + 1, (double)windows.count);
    }
    free(logits);
    free(window);
    return ok;
}

/* A window is the unit, since its positions share their context. */
static Interval loss_increase(const Evaluation *before, const Evaluation *after)
{
    size_t count = before->windows.count, context = (size_t)before->windows.context;
    double *increases = allocate(count, sizeof *increases);
    for (size_t i = 0; i < count * context; i++)
        increases[i / context] += (after->losses[i] - before->losses[i]) / (double)context;
    Interval interval = interval_of_mean(sample_of(increases, count));
    free(increases);
    return interval;
}

static bool share_windows(const Scoring *before, const Scoring *after)
{
    WindowGrid a = before->evaluation.windows, b = after->evaluation.windows;
    return digests_equal(&before->tokens.digest, &after->tokens.digest) && a.stride == b.stride && a.count == b.count &&
           a.context == b.context;
}

bool add_change_effect(cJSON *result, const Scoring *before, const Scoring *after, Reporter *reporter, Error *error)
{
    WindowGrid windows = before->evaluation.windows;
    if (!share_windows(before, after))
        return refusal(error,
                       "--change gives other text or windows, so the losses cannot be paired; --set changes both "
                       "sides alike");
    Distance distance = {0};
    if (!measure_distance(&distance, before, after, reporter, error))
        return false;
    double positions = (double)windows.count * windows.context;
    Interval increase = loss_increase(&before->evaluation, &after->evaluation);
    bool had_effect = distance.unequal || increase.mean != 0;
    if (!had_effect)
        report_note(reporter, "warning: the change had no effect on any logit or loss");
    else if (windows.count > 1 && windows.stride < (uint64_t)windows.context)
        report_note(reporter,
                    "warning: the windows overlap, so the interval is too narrow; --whole lays them end to end");

    cJSON *change = cJSON_AddObjectToObject(result, "change");
    cJSON_AddItemToObject(change, "keys", config_differences(&before->model.config, &after->model.config));
    cJSON_AddBoolToObject(change, "had_effect", had_effect);
    cJSON_AddNumberToObject(change, "valid_full_loss", after->evaluation.full_loss);
    cJSON_AddNumberToObject(change, "perplexity", after->evaluation.perplexity);
    cJSON_AddNumberToObject(change, "bits_per_byte", after->evaluation.bits_per_byte);
    report_add_interval(change, "loss_increase", increase);
    cJSON_AddNumberToObject(change, "kl_divergence", distance.divergence / positions);
    cJSON_AddNumberToObject(change, "top1_flip_share", (double)distance.flips / positions);
    return true;
}
