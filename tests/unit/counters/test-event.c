/* Encodings are worked out by hand from the formats in machines.py and from the vendors' manuals. */

#include <inttypes.h>

#include "lib/util/buffer.h"
#include "tests/unit/counters/support.h"

/* "NAME=TYPE:CONFIG[:CONFIG1]", with "|" between the codes of unlike cores and "!" before a dead one. */
static void describe(const EventList *list, Buffer *text) {
    for (size_t i = 0; i < list->count; i++) {
        const Event *event = &list->items[i];
        buffer_printf(text, "%s%s=", i > 0 ? " " : "", event->name);
        for (size_t code = 0; code <= event->n_variants; code++) {
            const struct perf_event_attr attr = event_attr(event, code);
            buffer_printf(text, "%s%s%u:%" PRIx64, code > 0 ? "|" : "",
                          event->dead_codes >> code & 1 ? "!" : "", attr.type, (uint64_t)attr.config);
            if (attr.config1)
                buffer_printf(text, ":%" PRIx64, (uint64_t)attr.config1);
        }
    }
}

static void test_encodings(UNUSED void **state) {
    static const struct {
        const char *machine;
        const char *text;
        const char *expected;
    } cases[] = {
        {MACHINE("skylake"), "auto", "cycles=0:0 instructions=0:1 cache-references=0:2 cache-misses=0:3"},
        {MACHINE("vm"), "auto",
         "cycles=0:0 instructions=0:1 cache-references=0:2 cache-misses=0:3 tsc=11:0 page-faults=1:2"},
        {MACHINE("arm-vm"), "cs auto",
         "cs=1:3 cycles=0:0 instructions=0:1 cache-references=0:2 cache-misses=0:3 page-faults=1:2"},
        {MACHINE("vm"), "cpu-time,wall-time", ""},
        {MACHINE("vm"), " cycles,,cycles\tcpu-cycles ", "cycles=0:0 cpu-cycles=0:0"},
        {MACHINE("vm"), "LLC-loads,LLC-load-misses,LLC-stores,LLC-prefetches",
         "LLC-loads=3:2 LLC-load-misses=3:10002 LLC-stores=3:102 LLC-prefetches=3:202"},
        {MACHINE("vm"), "r01a3,r0x1A3/name=stalls/", "r01a3=4:1a3 stalls=4:1a3"},
        {MACHINE("vm"), "tsc,msr/smi/,msr/event=4,name='a.b'/", "tsc=11:0 msr/smi/=11:4 a.b=11:4"},
        {MACHINE("vm"), "attr/type=4,config=0x1a3,config1=7,name=x/", "x=4:1a3:7"},
        {MACHINE("vm"), "cpu/event=0x24,name=x/", "x=4:24"},
        {MACHINE("skylake"), "cpu/event=0x24,umask=0x3f,name=l2miss/,cs", "l2miss=4:3f24 cs=1:3"},
        {MACHINE("skylake"), "cpu/event=0xa3, umask=4, cmask=4, inv, period=9, name=x/", "x=4:48004a3"},
        {MACHINE("skylake"), "mem-loads,cpu/ldlat=30,mem-loads,name=x/", "mem-loads=4:1cd:3 x=4:1cd:1e"},
        {MACHINE("skylake"), "cpu/umask=1,config=0xffc0,name=x/", "x=4:1c0"},
        {MACHINE("zen3"), "cpu/event=0x18e,umask=0x1f,name=x/", "x=4:100001f8e"},
        {MACHINE("alder-lake"), "cycles,r1a3", "cycles=0:0 r1a3=10:1a3|4:1a3"},
        {MACHINE("alder-lake"), "mem-stores,slots", "mem-stores=10:6d0|4:2cd slots=4:400"},
        {MACHINE("alder-lake"), "cpu/event=1,name=a/,cpu/event=1,frontend=2,name=b/", "a=10:1|4:1 b=4:1:2"},
        {MACHINE("alder-lake"), "cpu_atom/LLC-loads/", "cpu_atom/LLC-loads/=3:a00000002"},
        {MACHINE("rk3399"), "r08,inst_spec,r1b,rc4",
         "r08=8:8|9:8 inst_spec=9:1b r1b=!8:1b|9:1b rc4=8:c4|9:c4"},
        {MACHINE("qemu-arm"), "r11,r03,r40,cpu/event=3,name=x/,INST_RETIRED",
         "r11=4:11 r03=!4:3 r40=!4:40 x=!8:3 INST_RETIRED=8:8"},
#ifdef __x86_64__
        {MACHINE("vm"), "cpu/event=0x24,umask=0x3f,name=l2miss/", "l2miss=4:3f24"},
        {MACHINE("skylake"), "L2_RQSTS:MISS,l2_rqsts.miss:k", "L2_RQSTS:MISS=4:3f24 l2_rqsts.miss:k=4:3f24"},
        {MACHINE("skylake"), "skl::INST_RETIRED:ANY_P:c=2/name=x/", "x=4:20000c0"},
#endif
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(buffer_done) Buffer text = {0};
        machine_set_root(cases[i].machine);
        CLEANUP(event_list_done) EventList list = parse(cases[i].text);
        describe(&list, &text);
        assert_string_equal(buffer_text(&text), cases[i].expected);
    }
}

static void test_mistakes_name_position_and_cause(UNUSED void **state) {
    static const struct {
        const char *text;
        unsigned position;
        const char *cause;
    } cases[] = {
        {"cycles:", 8, "a modifier is missing"},
        {"cycles:kx", 9, "unknown modifier 'x'"},
        {"cycles:pp", 8, "no meaning for a counter"},
        {"cycles:kk", 9, "given twice"},
        {":k", 1, "a name is missing"},
        {"{cycles", 1, "no groups"},
        {"cpu/event=0x24", 15, "closing '/' is missing"},
        {"cpu//", 5, "no event or term"},
        {"cpu/event=0x24,/", 16, "a term is missing"},
        {"cpu/event=zz/", 11, "takes a number"},
        {"cpu/event=/", 11, "takes a number"},
        {"cpu/event=-1/", 11, "takes a number"},
        {"cpu/config=0x10000000000000000/", 12, "up to 64 bits"},
        {"cpu/event=0x124/", 11, "maximum is 0xff"},
        {"cpu/event/", 5, "needs a value"},
        {"cpu/event=1,umsak=2/", 13, "did you mean 'umask'?"},
        {"cpu/event=1,event=2/", 13, "given twice"},
        {"cpu/../", 5, "unexpected '.'"},
        {"cpu/mem-loads,cpu-cycles/", 15, "two events"},
        {"cpu/event=1,name=a\"b/", 19, "unexpected '\"'"},
        {"cpu/event=1,name=cpu-time/", 18, "choose another name"},
        {"cpu/event=1/z", 13, "unknown modifier"},
        {"cpi/event=1/", 1, "did you mean 'cpu'?"},
        {"cycles/event=1/", 8, "no term but name="},
        {"attr/config=1/", 6, "'type' is missing"},
        {"attr/type=4,confg=1/", 13, "did you mean 'config'?"},
        {"cyc\033les", 4, "printable ASCII"},
        {"cs/name=a/,faults/name=a/", 13, "already named 'a'"},
#ifdef __x86_64__
        {"L2_RQSTS:MISSS", 10, "did you mean 'L2_RQSTS:MISS'?"},
#endif
    };

    machine_set_root(MACHINE("skylake"));
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        EventList list;
        Error error = {0};
        char place[32];
        snprintf(place, sizeof(place), "at position %u:", cases[i].position);
        assert_int_equal(event_list_parse(cases[i].text, &list, &error), -EINVAL);
        assert_string_equal(error.code, "bad-event");
        assert_contains(error.message, place);
        assert_contains(error.message, cases[i].cause);
    }
}

static void test_what_would_mislead_is_refused(UNUSED void **state) {
    static const struct {
        const char *text;
        const char *code;
        const char *cause;
    } cases[] = {
        {"cylces", "unknown-event", "did you mean 'cycles'?"},
        {"LLC-load-mises", "unknown-event", "did you mean 'LLC-load-misses'?"},
        {"L2-loads", "unknown-event", "pmusys list events"},
        {"iTLB-stores", "unknown-event", "pmusys list events"},
        {" , ", "bad-event", "no event is given"},
        {"power/energy-pkg/", "bad-event", "no thread can be charged"},
        {"imc/cas_count_read/", "bad-event", "no thread can be charged"},
        {"cas_count_read", "bad-event", "no thread can be charged"},
        {"attr/type=13/", "bad-event", "no thread can be charged"},
        {"intel_pt//", "bad-event", "keeps no count"},
        {"topdown-total-slots", "bad-event", "have to be scaled"},
        {"task-clock:k", "bad-event", "every privilege level"},
        {"attr/type=1,config=9/", "bad-event", "never counts"},
    };

    machine_set_root(MACHINE("skylake"));
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        EventList list;
        Error error = {0};
        assert_true(event_list_parse(cases[i].text, &list, &error) < 0);
        assert_string_equal(error.code, cases[i].code);
        assert_contains(error.message, cases[i].cause);
    }
}

static void test_ratios_need_like_events(UNUSED void **state) {
    static const struct {
        const char *pair;
        const char *ratio;
    } cases[] = {
        {"instructions,cpu-cycles", "ipc"},
        {"instructions:k,cycles/name=c/k", "ipc"},
        {"cache-misses,cache-references", "cache-miss-rate"},
        {"LLC-load-misses,LLC-loads", "LLC-load-miss-rate"},
        {"cycles,instructions", "none"},
        {"instructions:k,cycles", "none"},
        {"task-clock,cpu-clock", "none"},
        {"cpu_atom/LLC-load-misses/,cpu_core/LLC-loads/", "none"},
    };

    machine_set_root(MACHINE("alder-lake"));
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(event_list_done) EventList list = parse(cases[i].pair);
        const char *ratio = event_ratio_name(&list.items[0], &list.items[1]);
        assert_string_equal(ratio ? ratio : "none", cases[i].ratio);
    }
}

static void test_only_core_and_software_events_are_for_everyone(UNUSED void **state) {
    machine_set_root(MACHINE("skylake"));
    CLEANUP(event_list_done) EventList allowed = parse("cycles,LLC-loads,r1a3,cpu/event=1/,cs,attr/type=4/");
    CLEANUP(event_list_done)
    EventList withheld = parse("tsc,attr/type=11/,attr/type=2,config=1/,attr/type=99/"
#ifdef __x86_64__
                               ",cpu/event=0x3c,any/"
#endif
    );

    for (size_t i = 0; i < allowed.count; i++)
        assert_true(event_is_unprivileged(&allowed.items[i]));
    for (size_t i = 0; i < withheld.count; i++)
        assert_false(event_is_unprivileged(&withheld.items[i]));
}

int main(void) {
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_encodings),
        cmocka_unit_test(test_mistakes_name_position_and_cause),
        cmocka_unit_test(test_what_would_mislead_is_refused),
        cmocka_unit_test(test_ratios_need_like_events),
        cmocka_unit_test(test_only_core_and_software_events_are_for_everyone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
