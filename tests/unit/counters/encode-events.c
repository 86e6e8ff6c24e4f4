/* encode-events ROOT EVENT...: a line of JSON for each, or null, to be held against perf's encoding. */

#include "lib/events/event.h"
#include "lib/events/machine.h"

int main(int argc, char **argv) {
    machine_set_root(argc > 1 ? argv[1] : NULL);
    for (int i = 2; i < argc; i++) {
        CLEANUP(event_list_done) EventList list = {0};
        if (event_list_parse(argv[i], &list, NULL) < 0 || list.count != 1) {
            puts("null");
            continue;
        }

        const struct perf_event_attr *attr = &list.items[0].attr;
        printf("{\"type\": %u, \"config\": %llu, \"config1\": %llu, \"config2\": %llu, \"exclude_user\": %d, "
               "\"exclude_kernel\": %d, \"exclude_hv\": %d, \"exclude_idle\": %d, \"exclude_host\": %d, "
               "\"exclude_guest\": %d}\n",
               attr->type, attr->config, attr->config1, attr->config2, (int)attr->exclude_user,
               (int)attr->exclude_kernel, (int)attr->exclude_hv, (int)attr->exclude_idle,
               (int)attr->exclude_host, (int)attr->exclude_guest);
    }
    return 0;
}
