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

/* ACCOUNT_PARTS when none is above 0. */
static AccountPart largest(const double values[ACCOUNT_PARTS]) {
    AccountPart best = ACCOUNT_PARTS;

    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        if (values[part] > (best < ACCOUNT_PARTS ? values[best] : 0))
            best = part;
    return best;
}

/* Rounds down, and then up where that loses most, so that they come to 100. */
static void round_to_percents(const ReportAccount *account, double step, double ret[ACCOUNT_PARTS]) {
    double remainders[ACCOUNT_PARTS];
    double left = 100;

    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++) {
        const double percent = fmin(100 * account->parts[part] / account->total, 100);
        const bool is_known = account->parts[part] > 0 && account->total > 0;
        ret[part] = is_known ? step * floor(percent / step) : 0;
        remainders[part] = is_known ? percent - ret[part] : 0;
        left -= ret[part];
    }
    AccountPart next;
    while (left > 0 && (next = largest(remainders)) < ACCOUNT_PARTS) {
        remainders[next] = 0;
        ret[next] += step;
        left -= step;
    }
}

void account_describe(const ReportAccount *account, bool of_call, Buffer *line) {
    const bool is_rough = account->samples < SAMPLES_FOR_PERCENT;
    double percents[ACCOUNT_PARTS];
    unsigned shown = 0;

    round_to_percents(account, is_rough ? 5 : 1, percents);
    buffer_printf(line, "CPU %s", format_time(account->total).text);
    for (AccountPart next; (next = largest(percents)) < ACCOUNT_PARTS;) {
        buffer_printf(line, " %c %s %.0f%%", shown++ > 0 ? '+' : '=', account_part_title(next, of_call),
                      percents[next]);
        percents[next] = 0;
    }

    if (shown > 0 && is_rough)
        buffer_printf(line, " (roughly: %.0f samples)", account->samples);
    else if (shown == 0)
        buffer_printf(line, ", not divided: %s.",
                      account->reason ? account->reason : "there are too few samples");
}
