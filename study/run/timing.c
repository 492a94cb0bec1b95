/* Speed, timed after the long runs, one process at a time. timing.json keeps each whole round. */
#include <math.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/render/units.h"
#include "study/run/phases.h"

/* A block has this many parts with an evaluation after each, and the first only warms the caches. */
enum { TIMING_FORMAT = 1, BLOCK_PARTS = 4 };
static const double SHORTEST_BLOCK = 0.1, LONGEST_BLOCK = 2;

static Round *add_round(Evidence *evidence)
{
    evidence->rounds = reallocate(evidence->rounds, evidence->round_count + 1, sizeof(Round));
    return &evidence->rounds[evidence->round_count++];
}

static bool read_round(Round *round, const cJSON *blocks)
{
    bool ok = cJSON_GetArraySize(blocks) == ROUND_BLOCKS;
    for (int i = 0; ok && i < ROUND_BLOCKS; i++) {
        const cJSON *block = cJSON_GetArrayItem(blocks, i);
        round->blocks[i] = (TimingBlock){json_number(block, "tok_per_s"), .origin = origin_from_json(block)};
        ok = round->blocks[i].tok_per_s > 0 && json_to_int64(json_member(block, "steps"), &round->blocks[i].steps);
    }
    return ok;
}

bool timing_load(Study *study, Error *error)
{
    char *path = path_join(study->folder, STUDY_TIMING);
    bool ok = !path_exists(path);
    if (!ok) {
        cJSON *root = json_read_file(path, error), *rounds = json_member(root, "rounds");
        ok = json_number(root, "format") == TIMING_FORMAT && rounds &&
             cJSON_GetArraySize(rounds) <= study->plan.timing.rounds;
        for (const cJSON *round = ok ? rounds->child : NULL; ok && round; round = round->next)
            ok = read_round(add_round(&study->evidence), round);
        cJSON_Delete(root);
    }
    if (!ok)
        error_set(error, ERROR_REFUSED, "%s: damaged, or from a later hslm; delete it to time the arms again", path);
    free(path);
    return ok;
}

static bool save_rounds(const Study *study, Error *error)
{
    cJSON *root = cJSON_CreateObject();
    json_add_integer(root, "format", TIMING_FORMAT);
    cJSON *rounds = cJSON_AddArrayToObject(root, "rounds");
    for (size_t round = 0; round < study->evidence.round_count; round++) {
        cJSON *blocks = cJSON_CreateArray();
        cJSON_AddItemToArray(rounds, blocks);
        for (int i = 0; i < ROUND_BLOCKS; i++) {
            const TimingBlock *block = &study->evidence.rounds[round].blocks[i];
            cJSON *object = cJSON_CreateObject();
            cJSON_AddItemToArray(blocks, object);
            cJSON_AddStringToObject(object, "arm", arm_names[arm_of_block(i)]);
            json_add_integer(object, "steps", block->steps);
            cJSON_AddNumberToObject(object, "tok_per_s", block->tok_per_s);
            origin_add_to_json(&block->origin, object);
        }
    }
    return folder_save_json(study, STUDY_TIMING, root, error);
}

bool timing_is_due(const Study *study)
{
    const Plan *plan = &study->plan;
    return study->evidence.round_count < (size_t)plan->timing.rounds && !evidence_first_diverged(&study->evidence) &&
           plan->arms[ARM_CONTROL].config.train.steps && plan->arms[ARM_CANDIDATE].config.train.steps;
}

/* The same for both arms where their batches are alike, so that both are timed at the same stage of training. */
static double block_tokens(const Study *study)
{
    const RunRecord *runs = study->evidence.trials[0].runs, *control = &runs[ARM_CONTROL];
    double speed = fmin(control->tok_per_s, runs[ARM_CANDIDATE].tok_per_s);
    double run_seconds = (double)control->step * control->tokens_per_step / speed;
    double suited = fmin(LONGEST_BLOCK, fmax(SHORTEST_BLOCK, run_seconds / 4));
    return speed * (study->plan.timing.seconds ? study->plan.timing.seconds : suited);
}

/* A block repeats the start of the first seed's run, which is known not to diverge. */
static bool time_block(const Study *study, Arm arm, TimingBlock *block, Error *error)
{
    const SeedRuns *seed_runs = &study->evidence.trials[0];
    Config config = plan_run(&study->plan, arm, seed_runs->seed).config;
    double wanted = fmax(BLOCK_PARTS, block_tokens(study) / seed_runs->runs[arm].tokens_per_step);
    config.train.steps = (int64_t)fmin(wanted, (double)config.train.steps);
    config.eval.every = (config.train.steps + BLOCK_PARTS - 1) / BLOCK_PARTS;
    config.eval.windows = 1;
    config.checkpoint.best = false;
    int64_t warm_steps = config.train.steps > 1 ? config.eval.every : 0;

    RunRecord record;
    bool ok =
        run_in_scratch(study, arm, &config, arm == ARM_CONTROL ? "control-timing" : "candidate-timing", &record, error);
    *block = (TimingBlock){0};
    if (ok && record.status == RECORD_DONE)
        *block = (TimingBlock){record_speed_after(&record, warm_steps), record.step - warm_steps, record.origins[0]};
    record_destroy(&record);
    return ok && (block->tok_per_s > 0 ||
                  failure(error, "a timing block of the %s diverged, or logged no speed", arm_names[arm]));
}

bool timing_run(Study *study, Error *error)
{
    size_t rounds = (size_t)study->plan.timing.rounds, first = study->evidence.round_count;
    report_note(study->reporter, "Timing both arms in turns; keep the machine quiet.");
    double began_at = clock_seconds();
    for (size_t number = first; number < rounds; number++) {
        Round round;
        for (int i = 0; i < ROUND_BLOCKS; i++) {
            report_progress(study->reporter, "timing", (double)number + (double)i / ROUND_BLOCKS, (double)rounds);
            if (!time_block(study, arm_of_block(i), &round.blocks[i], error))
                return false;
        }
        *add_round(&study->evidence) = round;
        if (!save_rounds(study, error))
            return false;
        if (number == first && number + 1 < rounds)
            report_note(study->reporter, "round %zu of %zu, about %s left", number + 1, rounds,
                        duration_text((clock_seconds() - began_at) * (double)(rounds - number - 1)).text);
    }
    report_progress(study->reporter, "timing", 1, 1);
    return true;
}
