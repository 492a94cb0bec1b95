/* Checks that a sample keeps a short stream whole, and evenly spread pieces of a long one. */
#include "tests/support/unit.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tokenizer/stream/sample.h"

enum { PIECE = 4, FIRST = 10 };

/* Every token of piece i is FIRST + i. */
static TokenSample sample_of(size_t count)
{
    TokenSample sample = sample_create(PIECE * SAMPLE_PIECES);
    for (size_t at = 0; at < count; at += 3) {
        Token tokens[3];
        for (size_t i = 0; i < 3; i++)
            tokens[i] = (Token)(FIRST + (at + i) / PIECE);
        assert_true(sample.sink.write(&sample.sink, tokens, count - at < 3 ? count - at : 3, NULL));
    }
    sample_finish(&sample);
    return sample;
}

static void a_stream_that_fits_is_kept_whole(void **state)
{
    TokenSample sample = sample_of(PIECE * SAMPLE_PIECES);
    assert_int_equal(sample.count, sample.seen);
    for (size_t i = 0; i < sample.count; i++)
        assert_int_equal(sample.tokens[i], FIRST + i / PIECE);
    sample_destroy(&sample);
}

static void a_longer_stream_is_sampled_evenly(void **state)
{
    for (size_t pieces = SAMPLE_PIECES + 1; pieces < 60000; pieces += pieces / 3) {
        TokenSample sample = sample_of(PIECE * pieces - 2);
        assert_int_equal(sample.count, PIECE * SAMPLE_PIECES);
        bool *kept = allocate(pieces, sizeof *kept);
        for (const Token16 *piece = sample.tokens; piece < sample.tokens + sample.count; piece += PIECE) {
            kept[piece[0] - FIRST] = true;
            assert_true(piece[1] == piece[0] ? piece[2] == piece[0] : piece[1] == TOKEN_EOS);
            assert_int_equal(piece[PIECE - 1], TOKEN_EOS);
        }
        size_t count = 0;
        for (size_t i = 0, previous = 0; i < pieces; i++) {
            assert_true(i - previous <= 2 * pieces / SAMPLE_PIECES); /* no gap is over twice the mean */
            previous = kept[i] ? i : previous;
            count += kept[i];
        }
        assert_int_equal(count, SAMPLE_PIECES);
        free(kept);
        sample_destroy(&sample);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_that_fits_is_kept_whole),
        cmocka_unit_test(a_longer_stream_is_sampled_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
