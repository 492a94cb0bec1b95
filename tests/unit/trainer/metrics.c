#include "tests/support/unit.h"

#include <math.h>

#include "trainer/run_folder/metrics.h"
#include "trainer/run_folder/overfitting.h"

enum { EVALS = 6 };

static bool overfits(const double held_out[EVALS], const double training[EVALS])
{
    Metrics metrics = {0};
    for (int i = 0; i < EVALS; i++) {
        cJSON *event =
            eval_event_to_json(&(EvalEvent){.step = 10 * i, .valid_full_loss = held_out[i], .train_loss = training[i]});
        metrics_add(&metrics, event);
        cJSON_Delete(event);
    }
    bool result = metrics_show_overfitting(&metrics);
    metrics_destroy(&metrics);
    return result;
}

static void overfitting_needs_a_lasting_rise_while_training_improves(void **unused)
{
    const double falling[] = {NAN, 3, 2, 1.5, 1.2, 1};
    assert_true(overfits((double[]){5, 3, 2.5, 2.6, 2.7, 2.8}, falling));
    assert_true(overfits((double[]){2, 2.1, 2.2, 2.3, 2.4, 2.5}, falling));   /* fine-tuning that only hurts */
    assert_false(overfits((double[]){5, 3, 2.6, 2.5, 2.7, 2.8}, falling));    /* too short */
    assert_false(overfits((double[]){5, 3, 2.5, 2.51, 2.52, 2.51}, falling)); /* a plateau */
    assert_false(overfits((double[]){5, 3, 2.5, 3, 4, 5}, (double[]){NAN, 3, 2, 3, 4, 5})); /* too high a rate */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(overfitting_needs_a_lasting_rise_while_training_improves)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
