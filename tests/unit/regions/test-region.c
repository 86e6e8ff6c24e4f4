/* Resolves regions in this very program. The right answers come from the running code: where the dynamic
 * linker put things, and where calls return to. */

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "daemon/regions/region.h"
#include "lib/util/file.h"
#include "tests/unit/unit.h"

#define SELF "/proc/self/exe"
#define APART __attribute__((noinline))

__attribute__((section(".probes"))) volatile unsigned short unit_go__on_semaphore;
__attribute__((section(".probes"))) volatile unsigned short unit_stop_semaphore;

/* The file offsets that note() was called from. */
static uint64_t noted[16];
static size_t n_noted;

typedef struct Lookup {
    uintptr_t address;
    uint64_t offset;
} Lookup;

static int look_in_object(struct dl_phdr_info *object, UNUSED size_t size, void *context) {
    Lookup *lookup = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        const uint64_t inside = lookup->address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz)
            lookup->offset = segment->p_offset + inside;
    }
    return 0;
}

static uint64_t offset_of(uintptr_t address) {
    Lookup lookup = {.address = address};
    dl_iterate_phdr(look_in_object, &lookup);
    return lookup.offset;
}

static APART void note(void) {
    noted[n_noted++] = offset_of((uintptr_t)__builtin_return_address(0));
}

static volatile int turns = 2;

static const int TWICE_LINE = __LINE__ + 2;
static inline __attribute__((always_inline)) void inlined_twice(void) {
    note();
    note();
}

static const int LOOP_LINE = __LINE__ + 3;
static APART void sample(void) {
    note();
    for (int i = 0; i < turns; i++)
        note();

    note();
    inlined_twice();
    DTRACE_PROBE(unit, go__on);
    inlined_twice();
    DTRACE_PROBE(unit, stop);
    DTRACE_PROBE(unit, stop);
}

PRINTF_LIKE(1, 2) static Region resolve(const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    Region region = {0};
    Error error;
    if (region_resolve(text, &(IdList){0}, &region, &error) < 0)
        fail_msg("%s", error.message);
    return region;
}

static void assert_refused(const char *binary, const char *code, const char *reason) {
    char text[256];
    snprintf(text, sizeof(text), "r=%s:%s", binary, code);
    Region region;
    Error error;
    assert_int_equal(region_resolve(text, &(IdList){0}, &region, &error), -EINVAL);
    assert_string_equal(error.code, "bad-region");
    assert_contains(error.message, "region 'r': ");
    assert_contains(error.message, reason);
}

static void test_function(UNUSED void **state) {
    CLEANUP(region_done) Region region = resolve("mine=" SELF ":sample");
    assert_string_equal(region.name, "mine");
    assert_string_equal(region.path, SELF);
    assert_int_equal(region.kind, REGION_FUNCTION);
    assert_int_equal(region.begin.count, 1);
    assert_int_equal(region.begin.items[0].offset, offset_of((uintptr_t)sample));
}

static void test_library_by_bare_name(UNUSED void **state) {
    static const char *const names[] = {"libc", "libc.so", "libc.so.6"};
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        CLEANUP(region_done) Region region = resolve("r=%s:getppid", names[i]);
        assert_int_equal(region.begin.count, 1);
        assert_int_equal(region.begin.items[0].offset, offset_of((uintptr_t)dlsym(libc, "getppid")));
    }
    dlclose(libc);
}

static void test_lines(UNUSED void **state) {
    sample();
    assert_int_equal(n_noted, 8);

    /* The three parts of a `for` are one beginning, which comes before the first turn. */
    CLEANUP(region_done) Region loop = resolve("r=" SELF ":test-region.c:%d..%d", LOOP_LINE, LOOP_LINE + 3);
    assert_int_equal(loop.kind, REGION_PAIR);
    assert_int_equal(loop.begin.count, 1);
    assert_int_equal(loop.end.count, 1);
    assert_in_range(loop.begin.items[0].offset, noted[0], noted[1] - 1);
    assert_in_range(loop.end.items[0].offset, noted[2], noted[3] - 1);

    CLEANUP(region_done)
    Region copies = resolve("r=" SELF ":regions/./test-region.c:%d..%d", TWICE_LINE, TWICE_LINE + 1);
    assert_int_equal(copies.begin.count, 2);
    assert_int_equal(copies.end.count, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_in_range(copies.begin.items[i].offset, noted[3 + 2 * i], noted[4 + 2 * i] - 1);
        assert_in_range(copies.end.items[i].offset, noted[4 + 2 * i], noted[5 + 2 * i] - 1);
    }
}

static void test_usdt(UNUSED void **state) {
    CLEANUP(region_done) Region region = resolve("r=" SELF ":usdt:unit:go-on..usdt:unit:stop");
    assert_int_equal(region.begin.count, 1);
    assert_int_equal(region.end.count, 2);
    assert_int_equal(region.begin.items[0].semaphore_offset, offset_of((uintptr_t)&unit_go__on_semaphore));
    assert_int_equal(region.end.items[1].semaphore_offset, offset_of((uintptr_t)&unit_stop_semaphore));
    assert_in_range(region.begin.items[0].offset, noted[5], noted[6] - 1);
}

static void test_code_that_is_not_there(UNUSED void **state) {
    char blank[64];
    char neighbours[64];
    snprintf(blank, sizeof(blank), "test-region.c:%d..%d", LOOP_LINE, LOOP_LINE + 2);
    snprintf(neighbours, sizeof(neighbours), "lines with code are %d and %d", LOOP_LINE + 1, LOOP_LINE + 3);
    assert_refused(SELF, blank, neighbours);
    assert_refused(SELF, "test-region.c:1..2", "the first line with code is");
    assert_refused(SELF, "test-region.c:9000..9001", "the last line with code is");
    assert_refused(SELF, "test-regoin.c:1..2", "did you mean 'test-region.c'");
    assert_refused(SELF, "elsewhere/test-region.c:1..2", "no code from a source file");
    assert_refused(SELF, "smaple", "did you mean 'sample'");
    assert_refused(SELF, "n_noted", "is not a function");
    assert_refused(SELF, "inlined_twice", "is inlined");
    assert_refused(SELF, "elf_begin", "name the library");
    assert_refused(SELF, "usdt:unit:stpo..usdt:unit:stop", "did you mean 'unit:stop'");
    assert_refused(SELF, "usdt:unit:stop..usdt:unit:stop", "the same instruction");
}

static void test_functions_that_a_probe_would_spoil(UNUSED void **state) {
    assert_refused(SELF, "_start", "has no return");
    assert_refused("libc", "abort", "never returns");
    assert_refused("libc", "memcpy", "one of several versions");
}

static void test_files_that_are_no_programs(UNUSED void **state) {
    assert_refused("/no/such/file", "f", "No such file");
    assert_refused("/", "f", "nor any regular file");
    assert_refused("/proc/self/status", "f", "is not an ELF file");
    assert_refused("bin/x", "f", "give the whole path");
    assert_refused("libno-such-thing", "f", "no installed library");
    assert_refused("libc*", "getppid", "no installed library");
}

static void test_program_cut_short(UNUSED void **state) {
    AUTO_FREE char *image = NULL;
    size_t size = 0;
    assert_int_equal(file_read(SELF, SIZE_MAX, &image, &size), 0);
    AUTO_FCLOSE FILE *copy = tmpfile();
    assert_int_equal(write(fileno(copy), image, size / 2), size / 2);

    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(copy));
    assert_refused(path, "sample", "cut short");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_function),
        cmocka_unit_test(test_library_by_bare_name),
        cmocka_unit_test(test_lines),
        cmocka_unit_test(test_usdt),
        cmocka_unit_test(test_code_that_is_not_there),
        cmocka_unit_test(test_functions_that_a_probe_would_spoil),
        cmocka_unit_test(test_files_that_are_no_programs),
        cmocka_unit_test(test_program_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
