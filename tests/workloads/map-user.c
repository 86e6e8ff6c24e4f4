/* Another user of BPF: it reads a map of its own until it is killed. */

#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VALUE_BYTES \
    65536 /* so that most of its time goes to copying, with the tracepoints' programs held off */

int main(void) {
    static char value[VALUE_BYTES];
    const uint32_t key = 0;
    const union bpf_attr shape = {.map_type = BPF_MAP_TYPE_ARRAY,
                                  .key_size = sizeof(key),
                                  .value_size = sizeof(value),
                                  .max_entries = 1};
    static union bpf_attr lookup;

    lookup.map_fd = (uint32_t)syscall(SYS_bpf, BPF_MAP_CREATE, &shape, 4 * sizeof(uint32_t));
    lookup.key = (uintptr_t)&key;
    lookup.value = (uintptr_t)value;
    while (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)) == 0)
        continue;
    err(1, "bpf");
}
