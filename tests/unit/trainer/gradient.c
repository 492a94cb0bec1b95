/* Checks the backward pass against finite differences of the forward pass. */
#include "tests/unit/trainer/engines.h"

#include <math.h>
#include <omp.h>

static double loss_of(Engine *engine, const EngineSpec *spec, const Token *windows)
{
    Error error;
    double losses[MOST_TOKENS], sum = 0;
    int context = spec->model.context, scored = spec->loss_positions ? spec->loss_positions : context;
    assert_true(engine->evaluate(engine, windows, spec->batch, context, losses, &error));
    for (int i = 0; i < spec->batch * context; i++)
        sum += i % context >= context - scored ? losses[i] : 0;
    return sum / (spec->batch * scored);
}

/* Returns central differences in f64, for every parameter. The caller frees them. */
static double *finite_differences(EngineSpec spec, const Token *windows)
{
    const double step = 1e-6;
    spec.precision = PRECISION_F64;
    Engine *engine = new_engine(&spec);
    double *slopes = allocate(engine->layout.parameters, sizeof *slopes);
    for (size_t i = 0; i < engine->layout.parameters; i++) {
        double value = read_value(engine, TENSORS_PARAMETERS, i);
        for (int sign = -1; sign <= 1; sign += 2) {
            write_parameter(engine, i, value + sign * step);
            slopes[i] += sign * loss_of(engine, &spec, windows) / (2 * step);
        }
        write_parameter(engine, i, value);
    }
    engine->destroy(engine);
    return slopes;
}

/* Returns the largest relative error of any tensor's gradient. One norm over all would hide a small tensor's error. */
static double worst_error(const EngineSpec *spec, const double *truth)
{
    Layout layout = layout_create(&spec->model);
    double *gradient = gradient_of(spec, some_tokens()), worst = 0;
    for (const ParamTensor *param = layout.tensors; param < layout.tensors + layout.count; param++) {
        double error = 0, size = 0;
        for (size_t i = param->offset; i < param->offset + param->size; i++) {
            error = hypot(error, gradient[i] - truth[i]);
            size = hypot(size, truth[i]);
        }
        assert_true(size > 0 && isfinite(error));
        worst = fmax(worst, error / size);
    }
    free(gradient);
    layout_destroy(&layout);
    return worst;
}

/* A difference errs by about 1e-16 / 1e-6 in each entry, and each tensor's norm is above 1e-3. */
static void the_full_gradient_is_the_slope_of_the_loss(void **state)
{
    for (Architecture arch = ARCH_HSLM; arch <= ARCH_LLAMA; arch++) {
        for (int loss_positions = 0; loss_positions <= 2; loss_positions += 2) {
            EngineSpec spec = tiny_spec(arch, PRECISION_F64);
            spec.model.quantizer = QUANTIZER_NONE;
            spec.loss_positions = loss_positions;
            double *slopes = finite_differences(spec, some_tokens());
            assert_true(worst_error(&spec, slopes) < 1e-6);
            spec.precision = PRECISION_F32;
            assert_true(worst_error(&spec, slopes) < 1e-5);
            spec.attention_grad = ATTENTION_GRAD_CACHED; /* not the true gradient, so the check must fail */
            assert_true(worst_error(&spec, slopes) > 0.1);
            free(slopes);
        }
    }
}

/* Gives `dense` the weights α · trits, and writes each parameter's α to `alphas`. */
static void copy_quantized(Engine *ternary, Engine *dense, double *alphas)
{
    for (int index = 0; index < ternary->layout.count; index++) {
        const ParamTensor *param = &ternary->layout.tensors[index];
        int8_t *trits = allocate(param->size, 1);
        double alpha = param->ternary ? ternary->read_trits(ternary, index, trits) : 1;
        for (size_t i = 0; i < param->size; i++) {
            alphas[param->offset + i] = alpha;
            if (param->ternary)
                write_parameter(dense, param->offset + i, alpha * trits[i]);
        }
        free(trits);
    }
}

static void the_straight_through_gradient_is_alpha_times_that_of_the_quantized_weights(void **state)
{
    for (int i = 0; i < 4; i++) {
        EngineSpec spec = tiny_spec((Architecture)(i % 2), PRECISION_F64), dense_spec = spec;
        spec.model.quantizer = (Quantizer)(i / 2);
        dense_spec.model.quantizer = QUANTIZER_NONE;
        Engine *ternary = new_engine(&spec), *dense = new_engine(&dense_spec);
        double *expected = allocate(dense->layout.parameters, sizeof *expected);
        copy_quantized(ternary, dense, expected);
        take_step(dense, some_tokens());
        for (size_t j = 0; j < dense->layout.parameters; j++)
            expected[j] *= read_value(dense, TENSORS_MOMENT1, j);
        assert_true(worst_error(&spec, expected) < 1e-13);
        free(expected);
        ternary->destroy(ternary);
        dense->destroy(dense);
    }
}

int main(void)
{
    omp_set_num_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_full_gradient_is_the_slope_of_the_loss),
        cmocka_unit_test(the_straight_through_gradient_is_alpha_times_that_of_the_quantized_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
