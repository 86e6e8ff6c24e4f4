#include "client/view/account.h"

#include <math.h>

#include "client/output/format.h"

/* With fewer samples, a share is off by more than a few points, and is shown in steps of five. */
#define SAMPLES_FOR_PERCENT 400

static const char *account_part_title(AccountPart part, bool of_call) {
    if (of_call && (part == ACCOUNT_SYSCALLS || part == ACCOUNT_ENTRY))
        return part == ACCOUNT_SYSCALLS ? "handler" : "entry and exit";
    return part == ACCOUNT_FAULTS ? "page faults" : account_part_name(part);
}

/* ACCOUNT_PARTS when none is left. */
static AccountPart largest_part(const ReportAccount *account, unsigned seen) {
    AccountPart largest = ACCOUNT_PARTS;

    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        if (!(seen >> part & 1) &&
            account->parts[part] > (largest < ACCOUNT_PARTS ? account->parts[largest] : 0))
            largest = part;
    return largest;
}

void account_describe(const ReportAccount *account, bool of_call, Buffer *line) {
    const bool is_rough = account->samples < SAMPLES_FOR_PERCENT;
    const double step = is_rough ? 5 : 1;
    unsigned seen = 0;
    double sum = 0;
    double shown = 0;

    /* The largest comes first. Their running sum is what is rounded, so that they come to 100. */
    buffer_printf(line, "CPU %s", format_time(account->total).text);
    for (AccountPart next; (next = largest_part(account, seen)) < ACCOUNT_PARTS; seen |= 1U << next) {
        sum += account->parts[next];
        const double percent = step * round(100 * sum / account->total / step) - shown;
        if (!(percent > 0))
            break;
        buffer_printf(line, " %c %s %.0f%%", shown > 0 ? '+' : '=', account_part_title(next, of_call),
                      percent);
        shown += percent;
    }

    if (shown > 0 && is_rough)
        buffer_printf(line, " (roughly: %.0f samples)", account->samples);
    else if (shown == 0)
        buffer_printf(line, ", not divided: %s.",
                      account->reason ? account->reason : "there are too few samples");
}
