#include <inttypes.h>

#include "lib/util/buffer.h"
#include "lib/util/text.h"
#include "tests/unit/counters/support.h"

#define ROUNDS 2000

static unsigned short seed[3] = {0x706d, 0x7573, 0x7973};

static size_t below(size_t limit) {
    return (size_t)nrand48(seed) % limit;
}

#define ANY_OF(array) (array)[below(ARRAY_SIZE(array))]

/* Zen's event number is split over two ranges of bits. */
static void test_terms_land_in_their_bits_in_any_order(UNUSED void **state) {
    static const char *const terms[] = {"event", "umask", "edge", "inv", "cmask"};
    static const unsigned limits[] = {4096, 256, 2, 2, 256};
    static const char *const modifiers[] = {"", "k", "u", ":k", "uk"};
    machine_set_root(MACHINE("zen3"));

    for (unsigned round = 0; round < ROUNDS; round++) {
        CLEANUP(buffer_done) Buffer text = {0};
        uint64_t values[ARRAY_SIZE(terms)] = {0};
        const size_t first = below(ARRAY_SIZE(terms));
        const size_t count = 1 + below(ARRAY_SIZE(terms));
        for (size_t i = 0; i < count; i++) {
            const size_t term = (first + i) % ARRAY_SIZE(terms);
            values[term] = below(limits[term]);
            buffer_printf(&text, below(2) ? "%s%s=%" PRIu64 : "%s%s=%#" PRIx64, i > 0 ? "," : "cpu/",
                          terms[term], values[term]);
        }
        const char *modifier = ANY_OF(modifiers);
        buffer_printf(&text, "/%s", modifier);

        CLEANUP(event_list_done) EventList list = parse(text.data);
        const Event *event = &list.items[0];
        assert_int_equal(list.count, 1);
        assert_string_equal(event->name, text.data);
        assert_int_equal(event->attr.config, (values[0] & 0xff) | values[0] >> 8 << 32 | values[1] << 8 |
                                                 values[2] << 18 | values[3] << 23 | values[4] << 24);
        assert_int_equal(event->attr.exclude_user, *modifier && !strchr(modifier, 'u'));
        assert_int_equal(event->attr.exclude_kernel, *modifier && !strchr(modifier, 'k'));
    }
}

static void damage(char *text, size_t size) {
    static const char characters[] = "/,:=.'{ -_0xkur\n\033\377";
    const size_t length = strlen(text);
    const size_t place = below(length + 1);

    if (below(8) == 0) {
        text[place] = '\0';
    } else if (below(2) == 0 && place < length) {
        memmove(text + place, text + place + 1, length - place);
    } else if (length + 1 < size) {
        memmove(text + place + 1, text + place, length - place + 1);
        text[place] = characters[below(sizeof(characters) - 1)];
    }
}

static void check_refusal(const char *text, const Error *error) {
    static const char marker[] = "' at position ";
    assert_true(strcmp(error->code, "bad-event") == 0 || strcmp(error->code, "unknown-event") == 0);
    assert_true(text_is_inert(error->message));

    const char *quoted = text_after_prefix(error->message, "bad event '");
    if (!quoted)
        return;
    assert_contains(quoted, marker);
    char *cause = NULL;
    const char *end = strstr(quoted, marker);
    const unsigned long position = strtoul(end + strlen(marker), &cause, 10);
    assert_in_range(position, 1, MIN((size_t)(end - quoted), strlen(text)) + 1);
    assert_true(strlen(cause) > strlen(": "));
}

/* A name that does not come from name= or 'auto' is the text of its event, and so parses to the same. */
static void check_acceptance(const char *text, const EventList *list) {
    for (size_t i = 0; i < list->count; i++) {
        const Event *event = &list->items[i];
        assert_true(*event->name && text_is_inert(event->name));
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(event->name, list->items[j].name);
        if (strstr(text, "name"))
            continue;

        CLEANUP(event_list_done) EventList again = parse(event->name);
        assert_int_equal(again.count, 1);
        assert_true(event_same_encoding(event, &again.items[0]));
    }
}

static void test_damaged_text_is_understood_or_explained(UNUSED void **state) {
    static const char *const machines[] = {MACHINE("vm"), MACHINE("skylake"), MACHINE("alder-lake"),
                                           MACHINE("rk3399")};
    static const char *const events[] = {
        "cycles:k",
        "auto",
        "LLC-load-misses",
        "r01a3:u",
        "msr/tsc/",
        "cpu/event=0x24,name=l2/k",
        "attr/type=4,config=0x1a3/",
        "cpu/event=8/",
        "faults/name='f'/",
        "L2_RQSTS:MISS",
    };
    unsigned n_accepted = 0;

    for (unsigned round = 0; round < ROUNDS; round++) {
        char text[128];
        const char *first = ANY_OF(events);
        snprintf(text, sizeof(text), "%s,%s", first, ANY_OF(events));
        for (size_t n = 1 + below(2); n > 0; n--)
            damage(text, sizeof(text));

        CLEANUP(event_list_done) EventList list = {0};
        Error error = {0};
        machine_set_root(ANY_OF(machines));
        if (event_list_parse(text, &list, &error) < 0) {
            check_refusal(text, &error);
        } else {
            check_acceptance(text, &list);
            n_accepted++;
        }
    }
    assert_in_range(n_accepted, ROUNDS / 50, ROUNDS / 2);
}

int main(void) {
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_terms_land_in_their_bits_in_any_order),
        cmocka_unit_test(test_damaged_text_is_understood_or_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
