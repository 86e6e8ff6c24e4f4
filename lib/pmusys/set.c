/* The explicit API. Two readings in a row differ by the cost of one, so a difference is too large by that
 * cost times the difference of the readings' serial numbers. */

#include "lib/pmusys/alarm.h"
#include "lib/util/times.h"

#define SERIAL_FAILED 0

struct pmusys_set {
    uint64_t serial;
    Group group;
    Choice choice;
    Bias bias;
    pmusys_reading origin;
    Alarm alarms[PMUSYS_EVENTS_MAX];
};

/* Never inlined, so that the bias is that of a caller's call. */
__attribute__((noinline)) int pmusys_read(pmusys_set *set, pmusys_reading *ret) {
    const int r = group_is_mine(&set->group) ? group_read(&set->group, ret->counts, ret->times) : -EPERM;
    ret->serial = r < 0 ? SERIAL_FAILED : ++set->serial;
    return r;
}

static bool read_twice(void *context, int64_t *ret_columns) {
    pmusys_set *set = context;
    pmusys_reading first = {0};
    pmusys_reading second = {0};

    pmusys_read(set, &first);
    pmusys_read(set, &second);
    for (size_t i = 0; i < set->choice.events.count; i++)
        ret_columns[i] = (int64_t)(second.counts[i] - first.counts[i]);
    return second.serial != SERIAL_FAILED && first.times[GROUP_MISSED] == second.times[GROUP_MISSED];
}

static void calibrate(pmusys_set *set) {
    const Bias bias = bias_measure(read_twice, set, set->choice.events.count);
    if (bias.known) {
        set->bias = bias;
        group_check_progress(&set->group, &set->choice, bias.usual);
    }
}

static int publish(int result, const Error *error, pmusys_error *ret) {
    if (result < 0 && ret)
        snprintf(ret->message, sizeof(ret->message), "%s", error->message);
    return result;
}

DEFINE_CLEANUP(pmusys_set, pmusys_close)

static int set_open(const char *events, pmusys_set **ret, Error *error) {
    CLEANUP(pmusys_closep) pmusys_set *set = calloc(1, sizeof(*set));
    if (!set)
        return error_no_memory(error);

    const int r = choice_make(events ? events : "", &set->choice, error);
    if (r < 0)
        return r;
    if (set->choice.times != 0)
        return error_set(error, EINVAL, "bad-event", "cannot use event '%s' in a set: " REASON_NOT_A_COUNTER,
                         time_name((Time)__builtin_ctz(set->choice.times)));
    if (group_open(&set->choice, &set->group) < 0)
        return error_no_memory(error);

    pmusys_reset(set);
    *ret = TAKE_PTR(set);
    return 0;
}

int pmusys_open(const char *events, pmusys_set **ret, pmusys_error *error) {
    Error cause;
    return publish(set_open(events, ret, &cause), &cause, error);
}

int pmusys_close(pmusys_set *set) {
    if (!set)
        return 0;

    for (Alarm *alarm = set->alarms; alarm < set->alarms + ARRAY_SIZE(set->alarms); alarm++) {
        if (alarm->group && !group_is_mine(&set->group) && !group_is_inherited(&set->group))
            return -EPERM;
        alarm_close(alarm);
    }
    group_close(&set->group);
    choice_done(&set->choice);
    free(set);
    return 0;
}

size_t pmusys_event_count(const pmusys_set *set) {
    return set->choice.events.count;
}

const char *pmusys_event_name(const pmusys_set *set, size_t event) {
    return event < set->choice.events.count ? set->choice.events.items[event].name : NULL;
}

bool pmusys_is_direct(const pmusys_set *set) {
    return set->group.is_direct;
}

const char *pmusys_status_name(pmusys_status status) {
    static const char *const names[] = {"counting", "partial", "not-counted", "not-supported"};
    return (size_t)status < ARRAY_SIZE(names) ? names[status] : NULL;
}

int pmusys_reset(pmusys_set *set) {
    if (!group_is_mine(&set->group))
        return -EPERM;
    if (!set->bias.known)
        calibrate(set);
    return pmusys_read(set, &set->origin);
}

static pmusys_value subtract_one(const pmusys_set *set, const pmusys_reading *after,
                                 const pmusys_reading *before, size_t event) {
    const Refusal *refusal = &set->group.refusals[event];
    if (refusal->reason)
        return (pmusys_value){PMUSYS_NO_COUNT, refusal->status, refusal->reason};
    if (after->serial == SERIAL_FAILED || before->serial == SERIAL_FAILED)
        return (pmusys_value){PMUSYS_NO_COUNT, PMUSYS_NOT_COUNTED,
                              "a reading failed: the set is of another thread or process, or the program has "
                              "closed its descriptors"};

    const int64_t raw = (int64_t)(after->counts[event] - before->counts[event]);
    if (after->times[GROUP_MISSED] != before->times[GROUP_MISSED]) {
        if (raw != 0)
            return (pmusys_value){raw, PMUSYS_PARTIAL, REASON_MULTIPLEXED};
        const bool ran = after->times[GROUP_RUNNING] != before->times[GROUP_RUNNING];
        return (pmusys_value){PMUSYS_NO_COUNT, PMUSYS_NOT_COUNTED, ran ? REASON_MULTIPLEXED : REASON_STARVED};
    }
    if (!set->bias.known)
        return (pmusys_value){raw, PMUSYS_PARTIAL, REASON_NO_BIAS};
    return (pmusys_value){raw - (int64_t)(after->serial - before->serial) * set->bias.usual[event],
                          PMUSYS_COUNTING, NULL};
}

void pmusys_subtract(const pmusys_set *set, const pmusys_reading *after, const pmusys_reading *before,
                     pmusys_value *values) {
    for (size_t i = 0; i < set->choice.events.count; i++)
        values[i] = subtract_one(set, after, before ? before : &set->origin, i);
}

static int set_notify(pmusys_set *set, const Alarm *request, int signal_number, Error *error) {
    if (!group_is_mine(&set->group))
        return error_set(error, EPERM, "denied", "the set is of another thread or process");
    if (request->event >= set->choice.events.count)
        return error_set(error, EINVAL, "bad-event", "the set has no event number %zu", request->event);
    if (request->period == 0 || request->period > INT64_MAX || !request->callback)
        return error_set(error, EINVAL, "bad-parameter",
                         "it needs a function, and a period from 1 to 2^63-1");

    Alarm *alarm = &set->alarms[request->event];
    if (alarm->group)
        return error_set(error, EEXIST, "exists", "%s has a callback already",
                         pmusys_event_name(set, request->event));
    *alarm = *request;
    const int r = alarm_open(alarm, &set->group, &set->choice, signal_number, error);
    if (r < 0)
        return r;

    /* The system call now has one more counter to read. */
    calibrate(set);
    alarm_start(alarm);
    return 0;
}

int pmusys_notify(pmusys_set *set, size_t event, uint64_t period, int signal_number, pmusys_callback callback,
                  void *data, pmusys_error *error) {
    const Alarm request = {.event = event, .period = period, .callback = callback, .data = data};
    Error cause;
    return publish(set_notify(set, &request, signal_number, &cause), &cause, error);
}
