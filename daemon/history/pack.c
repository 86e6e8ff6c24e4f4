#include "daemon/history/pack.h"

#include <math.h>
#include <string.h>

typedef struct Grade {
    size_t callers;
    size_t stacks;
    Precision precision;
    bool has_only_times; /* as histograms */
} Grade;

static const Grade grades[] = {
    {2000, 1000, {false, 0}, false}, {800, 400, {true, 0}, false}, {400, 200, {true, 0}, false},
    {200, 100, {true, 0}, false},    {120, 60, {true, 1}, false},  {120, 60, {true, 1}, true},
    {80, 40, {true, 1}, true},       {50, 25, {true, 1}, true},    {32, 16, {true, 2}, true},
    {16, 8, {true, 2}, true},
};

/* A step that takes less than this much of its allowance lets the next try a better grade. */
#define ROOMY 0.8
/* Having all of one syscall's calls counts as much as having this share of all CPU time. */
#define SHARE_OF_OWN 0.002

typedef struct Ranked {
    const Entry *entry;
    double rank; /* INFINITY if it must be kept */
} Ranked;

void packed_done(Packed *packed) {
    for (Section section = 0; section < SECTIONS; section++)
        buffer_done(&packed->blobs[section]);
}

/* A caller stands out by its CPU time, its calls or its failures. */
static double rank_caller(const Step *step, const Entry *entry, const char *const *fields,
                          const double *all) {
    const double *row = entry->figures;
    const double *own = figures_find(&step->sections[SECTION_SYSCALLS], fields, FIELD_ABI + 1);

    return row[ROW_CPU_TIME] / fmax(all[ROW_CPU_TIME], 1) + row[ROW_CALLS] / fmax(all[ROW_CALLS], 1) / 2 +
           row[ROW_ERRORS] / fmax(all[ROW_ERRORS], 1) / 20 +
           row[ROW_CALLS] / fmax(own[ROW_CALLS], 1) * SHARE_OF_OWN;
}

static int compare_ranks(const void *a, const void *b) {
    return ORDER(((const Ranked *)b)->rank, ((const Ranked *)a)->rank);
}

/* Only callers and stacks are sorted. NULL when out of memory. */
static Ranked *rank_section(const Step *step, Section section) {
    const Figures *set = &step->sections[section];
    Ranked *list = calloc(HASH_COUNT(set->first) + 1, sizeof(Ranked));
    const bool is_cut = section == SECTION_CALLERS || section == SECTION_STACKS;
    const Fit alike = fit_alike(step->n_events);
    double all[WIDTH_MAX] = {0};
    size_t count = 0;

    if (!list)
        return NULL;
    if (section == SECTION_CALLERS)
        FOR_EACH_ENTRY(entry, &step->sections[SECTION_SYSCALLS])
    row_figures_add(all, entry->figures, step->n_events, &alike, 1);
    FOR_EACH_ENTRY(entry, set) {
        const char *fields[SUMMARY_FIELDS + 1];
        const bool stays = !is_cut || entry_fields(entry, fields, ARRAY_SIZE(fields)) == SUMMARY_FIELDS;
        list[count++] = (Ranked){entry, stays                        ? INFINITY
                                        : section == SECTION_CALLERS ? rank_caller(step, entry, fields, all)
                                                                     : entry->figures[1]};
    }
    if (is_cut)
        qsort(list, count, sizeof(Ranked), compare_ranks);
    return list;
}

/* The event of a histogram that only the better grades keep, or NULL. */
static const char *optional_event(const Entry *histogram) {
    const char *fields[SUMMARY_FIELDS];

    entry_fields(histogram, fields, ARRAY_SIZE(fields));
    return time_find(fields[2]) == TIME_COUNT ? fields[2] : NULL;
}

static int encode(const Step *step, Section section, const Ranked *list, const Grade *grade, Codec *codec,
                  Packed *packed) {
    const size_t all = HASH_COUNT(step->sections[section].first);
    AUTO_FREE const Entry **chosen = calloc(all + 1, sizeof(Entry *));
    size_t room = section == SECTION_CALLERS ? grade->callers : grade->stacks;
    size_t count = 0;

    if (!chosen)
        return -ENOMEM;
    for (size_t i = 0; i < all && (isinf(list[i].rank) || room-- > 0); i++)
        if (section != SECTION_HISTOGRAMS || !grade->has_only_times || !optional_event(list[i].entry))
            chosen[count++] = list[i].entry;

    packed->bytes -= packed->blobs[section].length;
    const int r = codec_encode(codec, section, step->n_events, chosen, count, grade->precision,
                               &packed->blobs[section]);
    packed->bytes += packed->blobs[section].length;
    return r;
}

static void note_what_is_lacking(Step *step, const Grade *grade) {
    Figures *facts = &step->sections[SECTION_FACTS];

    if (grade->precision.is_rounded)
        figures_at(facts, FIELDS(FACT_ROUNDED))[0] = 1;
    if (grade->has_only_times)
        FOR_EACH_ENTRY(entry, &step->sections[SECTION_HISTOGRAMS]) {
            const char *event = optional_event(entry);
            if (event)
                figures_at(facts, FIELDS(FACT_NO_HISTOGRAM, event))[0] = 1;
        }
}

int step_pack(Step *step, Codec *codec, size_t allowance, unsigned *grade, Packed *ret) {
    Ranked *lists[SECTIONS];
    int r = 0;

    for (Section section = 0; section < SECTIONS; section++)
        if (!(lists[section] = rank_section(step, section)))
            r = -ENOMEM;
    for (; r == 0; ++*grade) {
        for (Section section = 0; r == 0 && section < SECTIONS; section++)
            r = encode(step, section, lists[section], &grades[*grade], codec, ret);
        if (ret->bytes <= allowance || *grade + 1 == ARRAY_SIZE(grades) || r < 0)
            break;
    }
    for (Section section = 0; section < SECTIONS; section++)
        free(lists[section]);
    if (r < 0)
        return r;

    note_what_is_lacking(step, &grades[*grade]);
    AUTO_FREE Ranked *facts = rank_section(step, SECTION_FACTS);
    r = facts && !step_failed(step) ? encode(step, SECTION_FACTS, facts, &grades[*grade], codec, ret)
                                    : -ENOMEM;
    *grade -= *grade > 0 && (double)ret->bytes < ROOMY * (double)allowance;
    return r;
}
