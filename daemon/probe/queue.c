#include "daemon/probe/queue.h"

#include "daemon/probe/internal.h"

#define FETCH_AHEAD 4

uint32_t queue_length(unsigned cpu_limit) {
    uint32_t length = QUEUED_MAX / 2;
    while (length > 1 && length * cpu_limit > QUEUED_MAX)
        length /= 2;
    return length;
}

int queues_drain(Probe *probe, SampleTaker take, void *userdata) {
    const uint32_t length = queue_length(probe_cpu_limit(probe));
    int count = 0;
    int r = 0;

    for (unsigned cpu = 0; r == 0 && cpu < probe_cpu_limit(probe); cpu++) {
        CpuHead *head = probe_cpu(probe, cpu);
        const uint32_t end = __atomic_load_n(&head->queued, __ATOMIC_ACQUIRE);
        uint32_t place = head->taken;
        if (place == end)
            continue;

        for (; place != end; place++, count++) {
            const Queued *later = &probe->queues[QUEUE_INDEX(cpu, place + FETCH_AHEAD, length)];
            __builtin_prefetch(&later->key);
            __builtin_prefetch(later->raw);
            r = take(userdata, &probe->queues[QUEUE_INDEX(cpu, place, length)]);
            if (r < 0)
                break;
        }
        __atomic_store_n(&head->taken, place, __ATOMIC_RELEASE);
    }
    return r < 0 ? r : count;
}

void queues_clear(Probe *probe) {
    for (unsigned cpu = 0; cpu < probe_cpu_limit(probe); cpu++)
        probe_cpu(probe, cpu)->taken = probe_cpu(probe, cpu)->queued;
}
