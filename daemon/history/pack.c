#include "daemon/history/pack.h"

#include <math.h>
#include <string.h>

typedef struct Grade {
    size_t callers;
    size_t histograms;
    size_t stacks;
    Precision precision;
} Grade;

static const Grade grades[] = {
    {2000, 4000, 1000, {ROUND_NOTHING, 0}}, {800, 2000, 400, {ROUND_DETAILS, 0}},
    {400, 1000, 200, {ROUND_DETAILS, 0}},   {250, 600, 150, {ROUND_TOTALS, 0}},
    {160, 400, 100, {ROUND_TOTALS, 1}},     {130, 200, 80, {ROUND_TOTALS, 1}},
    {100, 120, 60, {ROUND_TOTALS, 1}},      {80, 100, 45, {ROUND_TOTALS, 2}},
    {60, 80, 30, {ROUND_TOTALS, 2}},        {45, 60, 22, {ROUND_TOTALS, 2}},
    {32, 40, 16, {ROUND_TOTALS, 2}},        {16, 20, 8, {ROUND_TOTALS, 2}},
};
static const Grade of_base = {400, 600, 300, {ROUND_AWAY, 0}};

/* A step that takes less than this much of its allowance lets the next try a better grade. */
#define ROOMY 0.8
/* Having all of one syscall's calls counts as much as having this share of all CPU time. */
#define SHARE_OF_OWN 0.002
/* The histograms that tables show go before the others, unless their syscall costs so many times less. */
#define SHOWN_FIRST 1000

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

static double rank_histogram(const Step *step, const char *const *fields) {
    const double *own = figures_find(&step->sections[SECTION_SYSCALLS], fields, FIELD_ABI + 1);
    const char *event = fields[FIELD_ABI + 1];
    return own[ROW_CPU_TIME] *
           (time_find(event) == TIME_CPU || strcmp(event, "cycles") == 0 ? SHOWN_FIRST : 1);
}

static int compare_ranks(const void *a, const void *b) {
    return ORDER(((const Ranked *)b)->rank, ((const Ranked *)a)->rank);
}

/* NULL when out of memory. */
static Ranked *rank_section(const Step *step, Section section) {
    const Figures *set = &step->sections[section];
    Ranked *list = calloc(HASH_COUNT(set->first) + 1, sizeof(Ranked));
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
        const bool is_summary = entry_fields(entry, fields, ARRAY_SIZE(fields)) == SUMMARY_FIELDS;
        list[count++] = (Ranked){entry, section == SECTION_HISTOGRAMS ? rank_histogram(step, fields)
                                        : section < SECTION_CALLERS || is_summary ? INFINITY
                                        : section == SECTION_CALLERS ? rank_caller(step, entry, fields, all)
                                                                     : entry->figures[1]};
    }
    qsort(list, count, sizeof(Ranked), compare_ranks);
    return list;
}

static int compare_keys(const void *a, const void *b) {
    const UT_hash_handle *one = &(*(const Entry *const *)a)->hh;
    const UT_hash_handle *other = &(*(const Entry *const *)b)->hh;
    return memcmp(one->key, other->key, MIN(one->keylen, other->keylen)) ?: ORDER(one->keylen, other->keylen);
}

/* In the order of their keys, entries are most like their neighbours and the base. */
static int encode(const Step *step, Section section, const Ranked *list, const Grade *grade, Codec *codec,
                  Packed *packed) {
    const size_t all = HASH_COUNT(step->sections[section].first);
    AUTO_FREE const Entry **chosen = calloc(all + 1, sizeof(Entry *));
    size_t room = section == SECTION_CALLERS  ? grade->callers
                  : section == SECTION_STACKS ? grade->stacks
                                              : grade->histograms;
    size_t count = 0;

    if (!chosen)
        return -ENOMEM;
    for (size_t i = 0; i < all && (isinf(list[i].rank) || room-- > 0); i++)
        chosen[count++] = list[i].entry;
    qsort(chosen, count, sizeof(Entry *), compare_keys);

    packed->bytes -= packed->blobs[section].length;
    const int r = codec_encode(codec, section, step->n_events, chosen, count, grade->precision,
                               &packed->blobs[section]);
    packed->bytes += packed->blobs[section].length;
    return r;
}

static void note_rounding(Step *step, const Grade *grade) {
    Figures *facts = &step->sections[SECTION_FACTS];

    if (grade->precision.rounding >= ROUND_DETAILS)
        figures_at(facts, FIELDS(FACT_ROUNDED))[0] = 1;
    if (grade->precision.rounding >= ROUND_TOTALS)
        figures_at(facts, FIELDS(FACT_ROUNDED))[1] = 1;
}

int step_pack_base(const Step *step, Codec *codec, Packed *ret) {
    int r = 0;

    for (Section section = 0; r == 0 && section < SECTIONS; section++) {
        AUTO_FREE Ranked *list = rank_section(step, section);
        r = list ? encode(step, section, list, &of_base, codec, ret) : -ENOMEM;
    }
    return r;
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

    note_rounding(step, &grades[*grade]);
    AUTO_FREE Ranked *facts = rank_section(step, SECTION_FACTS);
    r = facts && !step_failed(step) ? encode(step, SECTION_FACTS, facts, &grades[*grade], codec, ret)
                                    : -ENOMEM;
    *grade -= *grade > 0 && (double)ret->bytes < ROOMY * (double)allowance;
    return r;
}
