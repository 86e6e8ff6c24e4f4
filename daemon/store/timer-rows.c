#include "daemon/store/timer-rows.h"

#include "daemon/bpf/sites.h"
#include "lib/util/clock.h"

KeyMask timer_rows_keys(KeyMask keys) {
    return keys_recorded(keys) &
           (KEY_BIT(KEY_SYSCALL) | (keys_with(KEY_IS_CALLER) & ~keys_with(KEY_IS_TASK_ID)));
}

static void add_to_site(const TimerRows *rows, unsigned site, RowKey caller, const Row *sample) {
    caller.site = (uint16_t)site;
    row_set_add(rows->by_site, &(RowKey){.site = caller.site}, sample, SCALE_PLUS);
    Row *row = rows->by_key ? row_set_add(rows->by_key, &caller, sample, SCALE_PLUS) : NULL;
    if (row)
        row->tag = monotonic_ns();
}

void timer_rows_add(const TimerRows *rows, const StackKey *key, StackAmount amount) {
    if (!rows->by_site)
        return;
    const Row sample = {
        .measured = amount.samples,
        .count.calls = amount.samples,
        .sum.weight = amount.samples,
        .columns[COLUMN_CPU_TIME] = {.weight = amount.samples,
                                     .raw = amount.weight,
                                     .squares = amount.weight * amount.weight / amount.samples},
    };

    add_to_site(rows, site_of_timeslices(), key->caller, &sample);
    /* A window would hold these parts. */
    if (key->site != NO_SITE && key->part != ACCOUNT_ENTRY && account_part_is_of_calls(key->part))
        add_to_site(rows, key->site, key->caller, &sample);
}
