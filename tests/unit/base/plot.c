/* Tests the charts' axes, gaps and escaping. */
#include "base/render/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/math/random.h"
#include "tests/support/unit.h"

static char *figure_of(const Plot *plot)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    plot_write_figure(plot, out);
    fclose(out);
    return text;
}

static char *figure_of_series(PlotSeries series)
{
    return figure_of(&(Plot){.series = &series, .series_count = 1});
}

static int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void ticks_are_round_and_points_lie_on_them(void **state)
{
    char *text = figure_of_series((PlotSeries){.count = 3, .x = (double[]){0, 500, 2000}, (double[]){6.6, 6, 5.2}});
    const char *expected[] = {
        ">0<", ">500<", ">2000<", ">5.0<", ">6.5<", ">7.0<", "M0.00 20.00L25.00 50.00L100.00 90.00"};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_non_null(strstr(text, expected[i]));
    free(text);
}

static void a_value_that_is_not_finite_leaves_a_gap(void **state)
{
    char *text = figure_of_series((PlotSeries){.count = 4, .x = (double[]){0, 1, 2, 4}, (double[]){0, 1, NAN, 1}});
    assert_non_null(strstr(text, "\"M0.00 100.00L25.00 0.00M100.00 0.00h.001\""));
    free(text);
}

static void bands_and_levels_widen_the_axis(void **state)
{
    PlotSeries series[] = {
        {.style = PLOT_BAND, .count = 2, .x = (double[]){0, 1}, .y = (double[]){1, 1}, .y_low = (double[]){-2, 0}},
        {.style = PLOT_LEVEL, .count = 1, .y = (double[]){3}},
    };
    char *text = figure_of(&(Plot){.series = series, .series_count = 2});
    assert_non_null(strstr(text, "M0.00 40.00L100.00 40.00L100.00 60.00L0.00 100.00"));
    assert_non_null(strstr(text, "M0 0.00H100"));
    assert_non_null(strstr(text, ">−2<"));
    free(text);
}

static void any_numbers_give_a_few_ticks_and_finite_places(void **state)
{
    uint64_t random = 1;
    for (int trial = 0; trial < 3000; trial++) {
        double values[4];
        for (int i = 0; i < 4; i++) {
            uint64_t bits = random_next(&random);
            memcpy(&values[i], &bits, sizeof bits);
            if (i % 2 && trial % 3 == 0)
                values[i] = values[i - 1] * (1 + pow(10, -(trial % 19)));
        }
        char *text = figure_of_series((PlotSeries){.count = trial % 5 ? 2 : trial % 2, .x = values, .y = values + 2});
        assert_in_range(occurrences(text, "class=\"grid\""), 4, 14);
        assert_null(strstr(text, "nan"));
        assert_null(strstr(text, "inf"));
        free(text);
    }
}

static void users_text_stays_text_in_a_file(void **state)
{
    char path[] = "/tmp/hslm-plot-XXXXXX";
    close(mkstemp(path));
    PlotSeries series = {.label = "<b>\"é\"\x01\xff\xed\xa0"};
    Error error;
    size_t size;
    assert_true(plot_save_svg(&(Plot){"a&b", "<b>", "<b>", &series, 1}, path, &error));
    char *text = read_file(path, 1 << 20, &size, &error);
    unlink(path);
    assert_null(strstr(text, "<b>"));
    assert_non_null(strstr(text, ">a&#38;b<"));
    assert_non_null(strstr(text, ">&#60;b&#62;&#34;é&#34;\uFFFD\uFFFD\uFFFD\uFFFD<"));
    assert_int_equal(occurrences(text, "<svg"), occurrences(text, "</svg>"));
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round_and_points_lie_on_them),
        cmocka_unit_test(a_value_that_is_not_finite_leaves_a_gap),
        cmocka_unit_test(bands_and_levels_widen_the_axis),
        cmocka_unit_test(any_numbers_give_a_few_ticks_and_finite_places),
        cmocka_unit_test(users_text_stays_text_in_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
