#include "daemon/counters/refusal.h"

static bool may_know(const Claim *asker, const Claim *other) {
    return asker->rank != RANK_MEMBER || other->is_public || other->owner == asker->owner;
}

/* "cycles (default, db)". Returns whether it stands in the way unnamed. */
static bool describe_rival(const Counter *counter, const Claim *asker, bool yields_to_rank, Buffer *text) {
    CLEANUP(string_list_done) StringList holders = {0};
    bool is_rival = false;

    for (const Claim *other = counter->claims; other; other = other->next) {
        is_rival |= !yields_to_rank || other->rank >= asker->rank;
        if (may_know(asker, other) && !string_list_contains(&holders, other->holder))
            text->failed |= string_list_add(&holders, other->holder) < 0;
    }
    if (!is_rival || holders.count == 0)
        return is_rival;

    buffer_printf(text, "%s%s (", text->length > 0 ? ", " : "", counter->event.name);
    for (size_t i = 0; i < holders.count; i++)
        buffer_printf(text, "%s%s", i > 0 ? ", " : "", holders.items[i]);
    buffer_add(text, ")");
    return false;
}

int refuse_claim(Counter *const counters[static COUNTER_POOL_SIZE], const Claim *claim, const char *name,
                 Shortage shortage, Error *error) {
    const bool is_hardware = shortage == SHORTAGE_HARDWARE;
    CLEANUP(buffer_done) Buffer rivals = {0};
    CLEANUP(buffer_done) Buffer cause = {0};
    unsigned unnamed = 0;

    for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
        if (counters[i] && counters[i] != claim->counter && (!is_hardware || counters[i]->event.on_core_pmu))
            unnamed += describe_rival(counters[i], claim, is_hardware, &rivals);
    if (unnamed > 0)
        buffer_printf(&rivals, "%s%u of other users", rivals.length > 0 ? ", " : "", unnamed);

    if (shortage == SHORTAGE_POOL)
        buffer_printf(&cause, "the %d counters that pmusys keeps at once", COUNTER_POOL_SIZE);
    else if (shortage == SHORTAGE_MEMBERS)
        buffer_printf(&cause, "the %d counters that users other than root may add", COUNTERS_FOR_MEMBERS);
    else
        buffer_printf(&cause, "hardware counters%s",
                      claim->rank == RANK_MEMBER ? ", of which only root may take the last" : "");
    return error_set(
        error, EBUSY, "no-counter",
        "cannot count %s: more events than %s. Ask for fewer events,%s or end a profile. In use: %s", name,
        buffer_text(&cause), is_hardware ? " spread them over runs with 'stat -r'," : "",
        rivals.length > 0 ? buffer_text(&rivals) : "none");
}
