/* A list of events, on machines whose PMUs differ in kind. */

#include "lib/events/event.h"
#include "lib/events/machine.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const machines[] = {MACHINES "/skylake", MACHINES "/zen3", MACHINES "/alder-lake",
                                           MACHINES "/rk3399"};
    machine_set_root(machines[size % ARRAY_SIZE(machines)]);

    AUTO_FREE char *text = fuzz_text(data, size);
    CLEANUP(event_list_done) EventList list = {0};
    Error error = {0};
    if (!accepted(event_list_parse(text, &list, &error), &error))
        return 0;

    /* Names are the keys of a report's values. */
    require(list.count <= EVENT_LIST_MAX);
    for (size_t i = 0; i < list.count; i++) {
        require(list.items[i].name[0] != '\0');
        for (size_t j = 0; j < i; j++)
            require(strcmp(list.items[i].name, list.items[j].name) != 0);
    }
    return 0;
}
