/* Every op of every table that this machine can run, against its formula and against the plain op.
 * HSLM_TEST_ROUNDS=N runs N times as many shapes, and HSLM_TEST_OP=NAME only that op. */
#include "tests/support/unit.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/audit/cases.h"
#include "kernels/audit/judge.h"
#include "kernels/cpu/isa.h"
#include "kernels/observe/wrappers.h"
#include "kernels/tables.h"
#include "tests/ops/shapes.h"
#include "tests/support/rounds.h"

void install_generic16(Ops *ops);
void install_generic64(Ops *ops);
void install_int8_generic16(Ops *ops);
void install_int8_generic16_sdot(Ops *ops);
void install_int8_generic64(Ops *ops);
void install_int8_generic32_vnni(Ops *ops);
void install_int8_generic64_vnni(Ops *ops);

typedef struct {
    const char *name;
    Isa isa;
    BackendKind backend;
    void (*install)(Ops *); /* over the table that those two give */
    bool only_int8;         /* its other ops are those of another subject */
} Subject;

static const Subject subjects[] = {
    {"plain", ISA_PLAIN},
    {"neon", ISA_NEON},
    {"neondot", ISA_NEON_DOT, .only_int8 = true},
    {"avx2", ISA_AVX2},
    {"avxvnni", ISA_AVX_VNNI, .only_int8 = true},
    {"avx512", ISA_AVX512},
    {"avx512vnni", ISA_AVX512_VNNI, .only_int8 = true},
    {"generic 16-byte vectors", ISA_PLAIN, .install = install_generic16},
    {"generic 64-byte vectors", ISA_PLAIN, .install = install_generic64},
#if REAL_BITS == 32
    {"generic 16-byte integers", ISA_PLAIN, .install = install_int8_generic16},
    {"generic 64-byte integers", ISA_PLAIN, .install = install_int8_generic64},
    {"generic 16-byte sdot", ISA_PLAIN, .install = install_int8_generic16_sdot},
    {"generic 32-byte VNNI", ISA_AVX2, .only_int8 = true, .install = install_int8_generic32_vnni},
    {"generic 64-byte VNNI", ISA_PLAIN, .install = install_int8_generic64_vnni},
#endif
    {"openblas", ISA_PLAIN, BACKEND_OPENBLAS},
};

static const int thread_counts[] = {1, 2, 3, 8};
enum { FEWEST_SHAPES = 40, SCRATCH_GUARD = 4096, SCRATCH_FILL = 0xff };

/* The heap is quicker than fresh pages, and AddressSanitizer watches it. */
static void *allocate_from_heap(const Ops *ops, size_t bytes)
{
    return aligned_alloc(64, bytes);
}

static void release_to_heap(const Ops *ops, void *memory, size_t bytes)
{
    free(memory);
}

/* The table with the back end's own ops as its entries. */
static Ops unwrapped(Ops ops)
{
#define UNWRAP(kind, entry, ...) ops.entry = BACKEND_OP(&ops, entry);
    OP_LIST(UNWRAP)
    return ops;
}

/* Returns false where the machine lacks the instructions or the library. */
static bool open_table(Ops *ops, const Subject *subject, Shape shape, int threads)
{
    Error error;
    omp_set_num_threads(threads);
    setenv("HSLM_ISA", isa_name(subject->isa), 1);
    if (!ops_open(ops, subject->backend, &(Numerics){0}, shape_extent(shape), &error))
        return false;
    if (subject->install) {
        *ops = unwrapped(*ops);
        subject->install(ops);
        ops_wrap(ops);
    }
    ops->allocate = allocate_from_heap;
    ops->release = release_to_heap;
    return true;
}

/* Scratch is as small as the table asked for, with a guard after it. Each thread's begins with NaNs. */
static Trial run_trial(Ops *ops, const OpCase *op, Trial trial)
{
    size_t size = (size_t)ops->threads * ops->scratch_size,
           dirty = ops->scratch_size < 65536 ? ops->scratch_size : 65536;
    ops->scratch = aligned_alloc(64, size + SCRATCH_GUARD);
    assert_non_null(ops->scratch);
    for (int thread = 0; thread < ops->threads; thread++)
        memset(ops->scratch + thread * ops->scratch_size, SCRATCH_FILL, dirty);
    unsigned char *guard = memset(ops->scratch + size, SCRATCH_FILL, SCRATCH_GUARD);
    trial.ops = ops;
    assert_true(trial_run(&trial, op->run));
    if (guard[0] != SCRATCH_FILL || memcmp(guard, guard + 1, SCRATCH_GUARD - 1) != 0)
        fail_msg("%s of %s wrote past its scratch memory", op->name, ops->isa);
    free(ops->scratch);
    return trial;
}

static void check(const Subject *subject, const OpCase *op, const Trial *trial, const Trial *reference)
{
    Finding finding = {0};
    judge_trial(trial, reference, &finding);
    Shape s = trial->shape;
    if (finding_verdict(&finding, subject->backend == BACKEND_CPU) != VERDICT_OK)
        fail_msg("%s of %s on %d threads: %zu of %zu values differ; error %.3g ULP, limit %.3g%s\n"
                 "windows %d, first %d, length %d, heads %d, width %d, other %d, count %zu; %s",
                 op->name, subject->name, trial->ops->threads, finding.differing, finding.values, finding.error,
                 finding.limit, finding.strayed ? "; wrote outside its outputs" : "", s.windows, s.first, s.length,
                 s.heads, s.width, s.other, s.count, trial->options);
}

static void assert_same_bits(const Trial *a, const Trial *b)
{
    for (int i = 0; i < a->buffer_count; i++)
        assert_memory_equal(a->buffers[i].after, b->buffers[i].after, a->buffers[i].size);
}

static bool same_function(const Ops *a, const Ops *b, const OpCase *op)
{
    Ops bare_a = unwrapped(*a), bare_b = unwrapped(*b);
    return memcmp((char *)&bare_a + op->entry, (char *)&bare_b + op->entry, sizeof a->embed) == 0;
}

/* A back end that need not give the plain op's bits must still give its own at every thread count. */
static void check_subject(const Subject *subject, const OpCase *op, Trial setup, const Trial *reference)
{
    Ops ops[LENGTH(thread_counts)];
    Trial trials[LENGTH(thread_counts)];
    size_t done = 0;
    if (op >= op_cases + FIRST_INT8_OP ? subject->backend != BACKEND_CPU : subject->only_int8)
        return;
    for (; done < LENGTH(thread_counts) && open_table(&ops[done], subject, setup.shape, thread_counts[done]); done++) {
        if (subject != subjects && same_function(&ops[done], reference->ops, op)) {
            ops[done].close(&ops[done]);
            break; /* the table inherits the plain op */
        }
        trials[done] = run_trial(&ops[done], op, setup);
        check(subject, op, &trials[done], reference);
        if (subject->backend != BACKEND_CPU)
            assert_same_bits(&trials[0], &trials[done]);
    }
    while (done--) {
        trial_destroy(&trials[done]);
        ops[done].close(&ops[done]);
    }
}

/* Returns how many variants the op's case has. */
static int check_every_table(const OpCase *op, Trial setup)
{
    Ops plain;
    assert_true(open_table(&plain, subjects, setup.shape, 1));
    Trial reference = setup;
    reference.is_reference = true;
    reference = run_trial(&plain, op, reference);
    int variants = reference.variants;
    for (size_t i = 0; i < LENGTH(subjects); i++)
        check_subject(&subjects[i], op, setup, &reference);
    trial_destroy(&reference);
    plain.close(&plain);
    return variants;
}

static void an_op_is_right_in_every_table(void **state)
{
    const OpCase *op = *state;
    for (int index = 0, variants = 1; index < test_rounds() * max_int(FEWEST_SHAPES, 2 * variants); index++) {
        uint64_t seed = op->entry << 32 | (uint64_t)index;
        variants = check_every_table(op, (Trial){.shape = test_shape(index, seed), .seed = seed, .variant = index});
    }
}

static void the_deepest_int8_sums_are_right(void **state)
{
    Shape shape = {.windows = 1, .length = 1, .heads = 1, .width = INT8_DEPTH_MAX, .other = 1};
    static const uint64_t seeds[] = {0, INT8_SEED_LARGEST, INT8_SEED_SMALLEST};
    for (size_t i = 0; i < LENGTH(seeds); i++) {
        for (int ternary = 0; ternary <= 1; ternary++) {
            Trial setup = {.shape = shape, .seed = seeds[i], .variant = ternary}; /* their first option */
            check_every_table(&op_cases[OP_INT8_LINEAR], setup);
            check_every_table(&op_cases[OP_INT8_LINEAR_BACKWARD], setup);
        }
    }
}

/* The test of every op takes each shape either transposed or not. This takes the other way, by flipping the case's
 * first option. */
static void int8_gradients_are_right_the_other_way_round(void **state)
{
    for (int index = 0; index < FEWEST_SHAPES / 2; index++) {
        Trial setup = {.shape = test_shape(index, (uint64_t)index), .seed = (uint64_t)index, .variant = index ^ 1};
        check_every_table(&op_cases[OP_INT8_WEIGHT_GRADIENT], setup);
    }
}

static void openblas_is_among_the_tables(void **state)
{
    Ops ops;
    if (!open_table(&ops, &subjects[LENGTH(subjects) - 1], test_shape(0, 0), 1))
        skip();
    ops.close(&ops);
}

int main(void)
{
    struct CMUnitTest tests[sizeof(Ops) / sizeof(void *)] = {cmocka_unit_test(openblas_is_among_the_tables)};
    size_t count = 1;
    if (REAL_BITS == 32) {
        tests[count++] = (struct CMUnitTest)cmocka_unit_test(the_deepest_int8_sums_are_right);
        tests[count++] = (struct CMUnitTest)cmocka_unit_test(int8_gradients_are_right_the_other_way_round);
    }
    for (size_t i = 0; i < BY_PRECISION(OP_KINDS, FIRST_INT8_OP); i++)
        tests[count++] =
            (struct CMUnitTest){op_cases[i].name, an_op_is_right_in_every_table, .initial_state = (void *)&op_cases[i]};
    if (getenv("HSLM_TEST_OP"))
        cmocka_set_test_filter(getenv("HSLM_TEST_OP"));
    return _cmocka_run_group_tests("ops", tests, count, NULL, NULL);
}
