#pragma once

/* A callback on a counter of its own, which joins the group and signals the thread when it overflows. */

#include "lib/pmusys/group.h"

typedef struct Alarm {
    const Group *group; /* NULL while it is not in use */
    size_t event;
    uint64_t period;
    pmusys_callback callback;
    void *data;
    int fd;
    uint64_t passed;
    struct Alarm *_Atomic next;
} Alarm;

/* Fills in the rest of an alarm that has the members from `event` to `data`. It does not count yet. */
int alarm_open(Alarm *alarm, const Group *group, const Choice *choice, int signal_number, Error *error);
void alarm_start(Alarm *alarm);
/* In the thread that started it, or in the child of a fork. */
void alarm_close(Alarm *alarm);
