#include "daemon/history/step.h"

#include <math.h>
#include <string.h>

#define KEY_BYTES_MAX 16384

_Static_assert(FIGURE_OF(REPORT_EVENTS_MAX, 0) <= WIDTH_MAX && HISTOGRAM_BUCKETS == WIDTH_MAX,
               "the stored histograms have these buckets");

void figures_done(Figures *set) {
    HASH_FREE_ALL(set->first);
}

double *figures_at_key(Figures *set, const char *key, size_t size) {
    static _Thread_local double unread[WIDTH_MAX];
    unsigned hash;
    Entry *entry;

    HASH_VALUE(key, size, hash);
    HASH_FIND_BYHASHVALUE(hh, set->first, key, size, hash, entry);
    if (entry)
        return entry->figures;

    entry = calloc(1, sizeof(Entry) + set->width * sizeof(double) + size);
    if (entry) {
        const char *kept = memcpy(entry->figures + set->width, key, size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, set->first, kept, size, hash, entry);
    }
    if (entry && entry->hh.tbl)
        return entry->figures;
    free(entry);
    set->failed = true;
    return unread;
}

const double *figures_find_key(const Figures *set, const char *key, size_t size) {
    static const double zeros[WIDTH_MAX];
    const Entry *entry;

    HASH_FIND(hh, set->first, key, size, entry);
    return entry ? entry->figures : zeros;
}

/* Only a stack could be too long, and loses its deepest frames. */
static size_t join(const char *const *fields, size_t count, char key[static KEY_BYTES_MAX]) {
    size_t size = 0;

    for (size_t i = 0; i < count; i++) {
        const char *end = memccpy(key + size, fields[i] ? fields[i] : "", '\0', KEY_BYTES_MAX - size);
        if (!end)
            break;
        size = (size_t)(end - key);
    }
    return size;
}

double *figures_at(Figures *set, const char *const *fields, size_t count) {
    char key[KEY_BYTES_MAX];
    return figures_at_key(set, key, join(fields, count, key));
}

const double *figures_find(const Figures *set, const char *const *fields, size_t count) {
    char key[KEY_BYTES_MAX];
    return figures_find_key(set, key, join(fields, count, key));
}

size_t entry_fields(const Entry *entry, const char **ret, size_t room) {
    const char *field = entry->hh.key;
    const char *const end = field + entry->hh.keylen;
    size_t count = 0;

    for (; count < room && field < end; field += strlen(field) + 1)
        ret[count++] = field;
    for (size_t i = count; i < room; i++)
        ret[i] = "";
    return count;
}

size_t section_width(Section section, size_t n_events) {
    return section_has_rows(section)       ? FIGURE_OF(n_events, 0)
           : section == SECTION_HISTOGRAMS ? HISTOGRAM_BUCKETS
                                           : PAIR;
}

void step_init(Step *step, size_t n_events) {
    *step = (Step){.n_events = n_events};
    for (Section section = 0; section < SECTIONS; section++)
        step->sections[section].width = section_width(section, n_events);
}

void step_done(Step *step) {
    for (Section section = 0; section < SECTIONS; section++)
        figures_done(&step->sections[section]);
}

bool step_failed(const Step *step) {
    bool failed = false;
    for (Section section = 0; section < SECTIONS; section++)
        failed |= step->sections[section].failed;
    return failed;
}

Fit fit_alike(size_t n_events) {
    Fit fit = {0};
    for (size_t slot = 0; slot < n_events; slot++)
        fit.slots[slot] = (int)slot;
    return fit;
}

void row_figures_add(double *row, const double *more, size_t n_events, const Fit *fit, double sign) {
    const double peak = more[ROW_PEAK_NS] > 0 ? more[ROW_PEAK_NS] : more[ROW_CPU_TIME];
    const double peak_at = more[ROW_PEAK_AT] + (double)fit->offset_ms;

    for (RowFigure figure = 0; figure < ROW_IS_ESTIMATED; figure++)
        row[figure] += sign * more[figure];
    row[ROW_IS_ESTIMATED] = fmax(row[ROW_IS_ESTIMATED], more[ROW_IS_ESTIMATED]);
    row[ROW_HAS_BYTES] = fmax(row[ROW_HAS_BYTES], more[ROW_HAS_BYTES]);
    if (sign > 0 && peak > 0 && (peak_at == row[ROW_PEAK_AT] || peak > row[ROW_PEAK_NS])) {
        row[ROW_PEAK_NS] = peak + (peak_at == row[ROW_PEAK_AT] ? row[ROW_PEAK_NS] : 0);
        row[ROW_PEAK_AT] = peak_at;
    }

    for (size_t slot = 0; slot < n_events; slot++) {
        double *sum = &row[FIGURE_OF(slot, 0)];
        if (fit->slots[slot] < 0) {
            sum[EVENT_MISSING] += sign * finished_calls(more);
            continue;
        }
        const double *own = &more[FIGURE_OF(fit->slots[slot], 0)];
        sum[EVENT_TOTAL] += sign * own[EVENT_TOTAL];
        sum[EVENT_BIAS] += sign * own[EVENT_BIAS];
        sum[EVENT_MISSING] += sign * own[EVENT_MISSING];
        if (sign < 0)
            sum[EVENT_ERROR] += fabs(own[EVENT_TOTAL]);
        else if (own[EVENT_ERROR] != 0)
            sum[EVENT_ERROR] =
                sqrt(sum[EVENT_ERROR] * sum[EVENT_ERROR] + own[EVENT_ERROR] * own[EVENT_ERROR]);
    }
}

void step_add_entry(Step *step, Section section, const char *key, size_t size, const double *figures,
                    size_t first, size_t end, const Fit *fit) {
    double *sum = figures_at_key(&step->sections[section], key, size);

    if (section_has_rows(section))
        row_figures_add(sum, figures, step->n_events, fit, 1);
    else
        for (size_t i = first; i < end; i++)
            sum[i] += figures[i];
}

void step_add(Step *step, const Step *more, unsigned sections, const Fit *fit) {
    for (Section section = 0; section < SECTIONS; section++)
        if (sections & SECTION_BIT(section))
            FOR_EACH_ENTRY(entry, &more->sections[section])
    step_add_entry(step, section, entry->hh.key, entry->hh.keylen, entry->figures, 0,
                   more->sections[section].width, fit);
}
