#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/events/event.h"
#include "lib/events/machine.h"

/* The trees that machines.py wrote. */
#define MACHINE(name) MACHINES_FOLDER "/" name

static inline void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}

static inline EventList parse(const char *text) {
    EventList list = {0};
    Error error = {0};
    if (event_list_parse(text, &list, &error) < 0)
        fail_msg("%s", error.message);
    return list;
}
