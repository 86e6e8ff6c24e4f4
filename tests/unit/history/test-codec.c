#include "daemon/history/codec.h"
#include "daemon/report/estimate.h"
#include "tests/unit/profile/near.h"

#define EVENTS 6

static int round_trip(Codec *codec, Section section, const Step *step, Precision precision, Buffer *blob,
                      Step *ret) {
    const Entry *entry = step->sections[section].first;
    const Fit alike = fit_alike(EVENTS);

    step_init(ret, EVENTS);
    return codec_encode(codec, section, EVENTS, &entry, 1, precision, blob)
               ?: codec_decode(codec, section, EVENTS, blob->data, blob->length, &alike, ret);
}

static void test_counts_and_totals_come_back_exactly_and_bias_within_its_bits(void **state UNUSED) {
    CLEANUP(codec_done) Codec codec = {0};
    CLEANUP(buffer_done) Buffer blob = {0};
    Random random = {1};

    for (int i = 0; i < 400; i++) {
        CLEANUP(step_done) Step step;
        CLEANUP(step_done) Step back;
        const size_t exact[] = {ROW_CALLS, ROW_UNFINISHED, ROW_BYTES, FIGURE_OF(EVENTS - 1, EVENT_TOTAL)};
        const size_t rough = FIGURE_OF(2, EVENT_BIAS);

        step_init(&step, EVENTS);
        double *row = figures_at(&step.sections[SECTION_CALLERS], FIELDS("read", "", "\xff\n"));
        for (size_t j = 0; j < ARRAY_SIZE(exact); j++)
            row[exact[j]] = (double)random_any_size(&random) * (random_below(&random, 4) ? 1 : -1);
        row[rough] = (double)random_any_size(&random);
        assert_int_equal(round_trip(&codec, SECTION_CALLERS, &step,
                                    (Precision){i % 2 ? ROUND_DETAILS : ROUND_NOTHING, 0}, &blob, &back),
                         0);

        const double *found = figures_find(&back.sections[SECTION_CALLERS], FIELDS("read", "", "\xff\n"));
        for (size_t j = 0; j < ARRAY_SIZE(exact); j++)
            assert_near(found[exact[j]], row[exact[j]], 0);
        assert_near(found[rough], row[rough], i % 2 ? row[rough] / 32 : 0);
    }
}

static void test_merged_buckets_keep_percentiles_within_their_width(void **state UNUSED) {
    CLEANUP(codec_done) Codec codec = {0};
    CLEANUP(buffer_done) Buffer blob = {0};
    Random random = {2};

    for (unsigned i = 0; i < 90; i++) {
        CLEANUP(step_done) Step step;
        CLEANUP(step_done) Step back;
        const double scale = exp2((double)random_below(&random, 30));
        const unsigned shift = i % 3;

        step_init(&step, EVENTS);
        double *buckets = figures_at(&step.sections[SECTION_HISTOGRAMS], FIELDS("read"));
        for (unsigned call = 1; call <= 1000; call++)
            buckets[histogram_bucket((uint64_t)(scale * call))] += 50;
        assert_int_equal(
            round_trip(&codec, SECTION_HISTOGRAMS, &step, (Precision){ROUND_DETAILS, shift}, &blob, &back),
            0);

        const double *found = figures_find(&back.sections[SECTION_HISTOGRAMS], FIELDS("read"));
        assert_near(histogram_quantile(found, 0.5, 0, INFINITY) / scale, 500, 500 * 0.125 * (1 << shift));
        assert_near(histogram_quantile(found, 0.99, 0, INFINITY) / scale, 990, 990 * 0.125 * (1 << shift));
    }
}

static void test_no_change_to_a_blob_gives_other_figures(void **state UNUSED) {
    CLEANUP(codec_done) Codec codec = {0};
    CLEANUP(buffer_done) Buffer blob = {0};
    CLEANUP(step_done) Step step;
    CLEANUP(step_done) Step back;
    const Fit alike = fit_alike(EVENTS);

    step_init(&step, EVENTS);
    figures_at(&step.sections[SECTION_FACTS], FIELDS("lost"))[1] = 123456;
    assert_int_equal(round_trip(&codec, SECTION_FACTS, &step, (Precision){0}, &blob, &back), 0);
    for (size_t bit = 0; bit < blob.length * 8; bit++) {
        CLEANUP(step_done) Step damaged;
        step_init(&damaged, EVENTS);
        blob.data[bit / 8] ^= (char)(1 << bit % 8);
        if (codec_decode(&codec, SECTION_FACTS, EVENTS, blob.data, blob.length, &alike, &damaged) != -EBADMSG)
            assert_near(figures_find(&damaged.sections[SECTION_FACTS], FIELDS("lost"))[1], 123456, 0);
        blob.data[bit / 8] ^= (char)(1 << bit % 8);
        assert_int_equal(codec_decode(&codec, SECTION_FACTS, EVENTS, blob.data, bit / 8, &alike, &damaged),
                         -EBADMSG);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counts_and_totals_come_back_exactly_and_bias_within_its_bits),
        cmocka_unit_test(test_merged_buckets_keep_percentiles_within_their_width),
        cmocka_unit_test(test_no_change_to_a_blob_gives_other_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
