#pragma once

/* The short way for a sample of the lead profile, where that thins: into its CPU's queue.
 *
 * Such samples are rare, so each would find its sums, histograms and row gone from the caches, and the code
 * that adds to them too. The daemon adds them hundreds at a time. A sample that finds the queue full, or is
 * unusual in any way, is recorded here like any other. */

#include "bpf/record.h"

/* The probe never interrupts itself here: see Cpu.busy. False when the sample is still to be recorded. */
GLOBAL int queue_add(Cpu *cpu, const Sample *sample, Thread *thread, __u64 profile) {
    if (!cpu || !sample || !thread || OUT_OF_RANGE(profile, PROFILE_SLOTS))
        return false;
    const ProfileConfig *own = &config.profiles[profile];
    const __u32 place = cpu->head.queued;
    const __u32 index = QUEUE_INDEX(cpu->id, place, queue_length);
    if (place - READ_ONCE(cpu->head.taken) >= queue_length || own->trace != TRACE_OFF ||
        sample->bytes > (__u32)~0U || sample->switches > (__u16)~0U)
        return false;
    Queued *queued = bpf_map_lookup_elem(&queues, &index);
    if (!queued)
        return false;

#pragma nounroll
    for (__u64 column = 0; column < GROUP_COLUMNS && column < own->columns; column++) {
        __u64 source = own->sources[column];
        if (unlikely(OUT_OF_RANGE(source, SOURCES_MAX) || !((sample->valid >> source) & 1)))
            return false;
        queued->raw[column] = sample->raw[source];
        queued->sources[column] = source;
    }
    sample_make_key(sample, thread, profile, &queued->key);
    if (queued->key.thread != 0 && unlikely(!thread->has_rows) && !writer_enrol(thread))
        return false;
    queued->bytes = sample->bytes;
    queued->switches = sample->switches;
    queued->weight = sample->weight;
    queued->result = sample->result;
    queued->epoch = sample_epoch_number(sample);
    store_release(&cpu->head.queued, place + 1);
    return true;
}
