/* A set of syscalls, and on a second line what to exclude. A set's own text must give the same set. */

#include "lib/syscalls/syscall-set.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = fuzz_text(data, size);
    char *exclude = text;
    const char *include = strsep(&exclude, "\n");

    CLEANUP(syscall_set_freep) SyscallSet *set = NULL;
    CLEANUP(syscall_set_freep) SyscallSet *again = NULL;
    Error error = {0};
    if (accepted(syscall_set_parse(include, exclude, &set, &error), &error)) {
        require(syscall_set_parse(syscall_set_text(set), NULL, &again, NULL) == 0);
        require(syscall_set_equal(set, again));
    }
    return 0;
}
