/* The account: the scope's CPU time, which the timeslices give, divided as the timer's samples are. */

#include "daemon/report/account.h"

#include <math.h>

#include "daemon/bpf/tracepoints.h"
#include "daemon/report/steps.h"

/* Where samples may be missing, they must stand for this much of the time. */
#define COVERAGE_MIN 0.8
#define IRQ_REASON \
    "a timer cannot fire in an interrupt handler, so irq is inside the parts that it interrupted"

void account_weigh(AccountWeights *weights, AccountPart part, StackAmount amount) {
    weights->parts[part] += amount.weight;
    weights->sum += amount.weight;
    weights->samples += amount.samples;
}

bool account_counts(const StackEntry *entry) {
    return entry->key.source == SOURCE_TIMER && entry->key.part != PART_LOST;
}

AccountPart account_part_in_scope(AccountPart part, bool is_in_call) {
    return part == ACCOUNT_FAULTS && is_in_call ? ACCOUNT_SYSCALLS : part;
}

static AccountPart part_in_scope(const StackKey *key) {
    return account_part_in_scope(key->part, key->site != NO_SITE);
}

/* The kernel drops a sample that falls into a classic tracepoint's program. */
bool account_sees_probe(const Profile *profile) {
    return !profile_counts_calls(profile) || !tracepoints_are_classic(profile->engine->probe);
}

void account_sampled(const Profile *profile, double ret[ACCOUNT_PARTS]) {
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        ret[part] = profile->sampling.frequency == 0 ? NAN : 0;
    FOR_EACH_STACK(entry, &profile->sampling.table, 0)
        if (account_counts(entry))
            ret[part_in_scope(&entry->key)] += entry->amount.weight;
    ret[ACCOUNT_IRQ] = NAN;
    if (!account_sees_probe(profile))
        ret[ACCOUNT_PROBE] = NAN;
}

/* Rounds the parts so that they still add up. */
static void settle(ReportAccount *account) {
    AccountPart largest = ACCOUNT_SYSCALLS;
    double rest = account->total;

    account->parts[ACCOUNT_IRQ] = NAN;
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++) {
        account->parts[part] = round(account->parts[part]);
        rest -= isnan(account->parts[part]) ? 0 : account->parts[part];
        largest = account->parts[part] > account->parts[largest] ? part : largest;
    }
    account->parts[largest] += rest;
}

/* The probe's time that no sample shows comes from the calibration. A context switch runs with interrupts
 * off, so its samples land on the code after it, in a call or outside. */
static void divide(const AccountBasis *basis, ReportAccount *account) {
    AccountWeights weights = basis->weights;
    double *parts = account->parts;
    double unseen = 0;

    if (!basis->sees_probe) {
        weights.sum -= weights.parts[ACCOUNT_PROBE];
        weights.parts[ACCOUNT_PROBE] = 0;
        unseen = weights.sum > 0 ? fmin(basis->probe_ns, account->total) : account->total;
    }
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        parts[part] = weights.sum > 0 ? (account->total - unseen) * weights.parts[part] / weights.sum : 0;

    const double scheduling = parts[ACCOUNT_SYSCALLS] + parts[ACCOUNT_OTHER];
    if (basis->sees_probe && scheduling > 0) {
        unseen = fmin(basis->switching_ns, scheduling / 2);
        parts[ACCOUNT_SYSCALLS] *= 1 - unseen / scheduling;
        parts[ACCOUNT_OTHER] *= 1 - unseen / scheduling;
    }
    parts[ACCOUNT_PROBE] += unseen;
    settle(account);
}

static const char *obstacle(const AccountBasis *basis, double total) {
    const AccountWeights *weights = &basis->weights;
    const double visible = total - (basis->sees_probe ? 0 : basis->probe_ns);
    const bool falls_short =
        weights->sum * (1 + 2 / sqrt(fmax(weights->samples, 1))) < COVERAGE_MIN * visible;

    if (basis->obstacle)
        return basis->obstacle;
    if (isnan(total))
        return "no timeslice was measured";
    if (weights->samples < ACCOUNT_SAMPLES_MIN)
        return "there are too few samples";
    return falls_short ? basis->shortfall : NULL;
}

bool account_divide(const AccountBasis *basis, Report *report) {
    ReportAccount *account = &report->account;

    *account = (ReportAccount){.present = true,
                               .samples = basis->weights.samples,
                               .total = report->events[report->n_events - TIME_COUNT + TIME_CPU].scope_total};
    account->reason = obstacle(basis, account->total);
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        account->parts[part] = NAN;
    if (account->reason)
        return false;
    divide(basis, account);
    account->reason = IRQ_REASON;
    return true;
}

void account_for_call(const AccountBasis *basis, const AccountWeights *weights, Report *report,
                      ReportRow *row) {
    const double seen = basis->weights.sum - basis->weights.parts[ACCOUNT_PROBE];
    /* The time that each ns of the samples stands for. */
    const double scale = (report->account.total - report->account.parts[ACCOUNT_PROBE]) / seen;

    if (seen <= 0 || weights->samples < ACCOUNT_SAMPLES_MIN ||
        !(row->account = report_allocate(report, 1, sizeof(ReportAccount))))
        return;
    *row->account =
        (ReportAccount){.present = true, .samples = weights->samples, .total = round(weights->sum * scale)};
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        row->account->parts[part] = account_part_is_of_calls(part) ? weights->parts[part] * scale : NAN;
    settle(row->account);
}

void build_account(Build *build) {
    const unsigned detail = build->filters ? DETAIL_CALLER : 0;
    const Table *table = &build->tables[SITE_SYSCALL];
    Report *report = build->report;
    AUTO_FREE AccountWeights *by_row = calloc(report->rows.count + 1, sizeof(AccountWeights));
    const Sampling *sampling = &build->profile->sampling;
    AccountBasis basis = {
        .probe_ns = build->probe_ns,
        .switching_ns = build->switching_ns,
        .sees_probe = account_sees_probe(build->profile),
        .obstacle = sampling->frequency == 0 ? "the stack sampler is off" : NULL,
        .shortfall = sampling_skips_cpus(sampling)
                         ? "much of it is on nohz_full CPUs, which only root's 'pmusys stat' samples"
                     : build->filters ? "the older samples of these callers were dropped to make room"
                                      : NULL,
    };

    report->out_of_memory |= !by_row;
    if (!by_row)
        return;
    FOR_EACH_STACK(entry, &build->profile->sampling.table, detail) {
        const StackKey *key = &entry->key;
        if (!account_counts(entry) || (build->filters && !filter_passes(&build->filter, &key->caller)))
            continue;
        const StackAmount amount = time_range_stack(&build->range, entry);
        account_weigh(&basis.weights, part_in_scope(key), amount);
        if (table->keys == KEY_BIT(KEY_SYSCALL) && key->site != NO_SITE &&
            account_part_is_of_calls(key->part))
            account_weigh(&by_row[build->plans[key->site].row], key->part, amount);
    }

    if (account_divide(&basis, report))
        for (size_t i = 0; i < report->rows.count; i++)
            account_for_call(&basis, &by_row[i + 1], report, &report->rows.items[i]);
}
