/* Every op of the CUDA table, on the stand-in, against its formula and the plain op.
 * HSLM_TEST_ROUNDS=N runs N times as many shapes, and HSLM_TEST_OP=NAME only that op. */
#include "tests/support/unit.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/audit/cases.h"
#include "kernels/audit/judge.h"
#include "tests/ops/shapes.h"

enum { FEWEST_SHAPES = 12 };

/* Opening is slow, so each table is opened once, for all shapes. `cuda_other` has every sum in the other width. */
static const Extent extent = {.width = 4096, .context = 4001, .count = 1 << 21};
static Ops plain, cuda, cuda_other;

static void open_table(Ops *ops, BackendKind backend, SumWidth width)
{
    Numerics numerics = {0};
    for (int site = 0; site < SUM_SITES; site++)
        numerics.sums[site] = width;
    Error error;
    if (!ops_open(ops, backend, &numerics, extent, &error))
        fail_msg("%s", error.message);
    need_scratch(ops, 1); /* the plain ops need none, and an allocator may refuse 0 bytes */
    ops->scratch = ops->allocate(ops, (size_t)ops->threads * ops->scratch_size);
    assert_non_null(ops->scratch);
}

static void close_table(Ops *ops)
{
    ops->release(ops, ops->scratch, (size_t)ops->threads * ops->scratch_size);
    ops->close(ops);
}

static int open_tables(void **state)
{
    omp_set_num_threads(1);
    setenv("HSLM_ISA", "plain", 1);
    open_table(&plain, BACKEND_CPU, SUM_NATIVE);
    open_table(&cuda, BACKEND_CUDA, SUM_NATIVE);
    open_table(&cuda_other, BACKEND_CUDA, BY_PRECISION(SUM_F64, SUM_F32));
    return 0;
}

static int close_tables(void **state)
{
    close_table(&plain);
    close_table(&cuda);
    close_table(&cuda_other);
    return 0;
}

static Trial run_trial(const Ops *ops, const OpCase *op, Trial trial)
{
    Error error;
    trial.ops = ops;
    trial.is_reference = ops == &plain;
    assert_true(trial_run(&trial, op->run));
    if (!ops->check(ops, &error))
        fail_msg("%s", error.message);
    return trial;
}

static void assert_right(const OpCase *op, const Trial *trial, const Trial *reference, bool same_bits)
{
    Finding finding = {0};
    judge_trial(trial, reference, &finding);
    Shape s = trial->shape;
    if (finding_verdict(&finding, same_bits) != VERDICT_OK)
        fail_msg("%s: %zu of %zu values differ; error %.3g ULP, limit %.3g%s\n"
                 "windows %d, first %d, length %d, heads %d, width %d, other %d, count %zu; %s",
                 op->name, finding.differing, finding.values, finding.error, finding.limit,
                 finding.strayed ? "; wrote outside its outputs" : "", s.windows, s.first, s.length, s.heads, s.width,
                 s.other, s.count, trial->options);
}

/* Runs the trial again with `ops`, and with blocks and threads shuffled. */
static void assert_repeats(const Ops *ops, const OpCase *op, Trial setup, const Trial *first)
{
    setenv("STAND_IN_SHUFFLE", "1", 1);
    Trial again = run_trial(ops, op, setup);
    unsetenv("STAND_IN_SHUFFLE");
    for (int i = 0; i < first->buffer_count; i++)
        assert_memory_equal(first->buffers[i].after, again.buffers[i].after, first->buffers[i].size);
    trial_destroy(&again);
}

/* Sums in f32 are too narrow for f64 on purpose, so tests/e2e/test_cuda.py compares those with the CPU's. */
static void an_op_is_right_in_any_order(void **state)
{
    const OpCase *op = *state;
    const char *rounds_text = getenv("HSLM_TEST_ROUNDS");
    int rounds = rounds_text ? (int)strtol(rounds_text, NULL, 10) : 1;
    for (int index = 0, variants = 1; index < rounds * max_int(FEWEST_SHAPES, variants); index++) {
        uint64_t seed = op->entry << 32 | (uint64_t)index;
        Trial setup = {.shape = test_shape(index, seed), .seed = seed, .variant = index};
        Trial reference = run_trial(&plain, op, setup), trial = run_trial(&cuda, op, setup);
        variants = reference.variants;
        assert_right(op, &trial, &reference, !is_layer_matmul((OpKind)(op - op_cases)));
        assert_repeats(&cuda, op, setup, &trial);
        if (BY_PRECISION(index % 2 == 0, false)) {
            Trial wide = run_trial(&cuda_other, op, setup);
            assert_right(op, &wide, &reference, false);
            trial_destroy(&wide);
        }
        trial_destroy(&trial);
        trial_destroy(&reference);
    }
}

/* The scratch is an allocation of just that size, so the stand-in sees any use past it. */
static void check_with_scratch(void (*run)(Trial *), Shape shape, size_t bytes)
{
    const OpCase op = {"in pieces", .run = run};
    Ops cramped = cuda;
    cramped.scratch_size = bytes;
    cramped.scratch = cuda.allocate(&cuda, cramped.scratch_size);
    for (int variant = 0, variants = 1; variant < variants; variant++) {
        Trial setup = {.shape = shape, .variant = variant}, whole = run_trial(&cuda, &op, setup);
        variants = whole.variants;
        assert_repeats(&cramped, &op, setup, &whole);
        trial_destroy(&whole);
    }
    cuda.release(&cuda, cramped.scratch, cramped.scratch_size);
}

static void a_small_scratch_gives_the_same_in_pieces(void **state)
{
    check_with_scratch(linear_backward_case, (Shape){.windows = 3, .length = 5, .heads = 3, .width = 4, .other = 4},
                       1024);
#if REAL_BITS == 32
    Shape shape = {.windows = 15, .length = 27, .heads = 1, .width = 83, .other = 70};
    check_with_scratch(int8_linear_case, shape, 16384);
    check_with_scratch(int8_linear_backward_case, shape, 16384);
    check_with_scratch(int8_weight_gradient_case, shape, 32768);
#endif
}

/* This has more chunks than a block has threads, and a long chain down each column. */
static void long_sums_have_the_plain_bits(void **state)
{
    const OpCase ops[] = {{"square_sum", .run = square_sum_case}, {"bias_gradient", .run = bias_gradient_case}};
    Trial setup = {.shape = {.windows = 701, .length = 3, .heads = 1, .width = 2, .other = 2, .count = 1100000}};
    for (size_t i = 0; i < LENGTH(ops); i++) {
        Trial reference = run_trial(&plain, &ops[i], setup), trial = run_trial(&cuda, &ops[i], setup);
        assert_right(&ops[i], &trial, &reference, true);
        trial_destroy(&trial);
        trial_destroy(&reference);
    }
}

int main(void)
{
    struct CMUnitTest tests[sizeof(Ops) / sizeof(void *)] = {cmocka_unit_test(a_small_scratch_gives_the_same_in_pieces),
                                                             cmocka_unit_test(long_sums_have_the_plain_bits)};
    size_t count = 2;
    for (size_t i = 0; i < BY_PRECISION(OP_KINDS, FIRST_INT8_OP); i++)
        tests[count++] =
            (struct CMUnitTest){op_cases[i].name, an_op_is_right_in_any_order, .initial_state = (void *)&op_cases[i]};
    if (getenv("HSLM_TEST_OP"))
        cmocka_set_test_filter(getenv("HSLM_TEST_OP"));
    return _cmocka_run_group_tests("cuda ops", tests, count, open_tables, close_tables);
}
