#include "client/view/account.h"

#include <math.h>

#include "client/output/format.h"

/* With fewer samples, a share is off by more than a few points, and is shown in steps of five. */
#define SAMPLES_FOR_PERCENT 400

const char *account_part_title(AccountPart part, bool of_call) {
    if (of_call && (part == ACCOUNT_SYSCALLS || part == ACCOUNT_ENTRY))
        return part == ACCOUNT_SYSCALLS ? "handler" : "entry and exit";
    return part == ACCOUNT_FAULTS ? "page faults" : account_part_name(part);
}

void account_describe(const ReportAccount *account, bool of_call, Buffer *line) {
    const bool is_rough = account->samples < SAMPLES_FOR_PERCENT;
    const double step = is_rough ? 5 : 1;
    unsigned shown = 0;

    buffer_printf(line, "CPU %s", format_time(account->total).text);
    for (;;) {
        AccountPart next = ACCOUNT_PARTS;
        for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
            if (!(shown >> part & 1) &&
                account->parts[part] > (next < ACCOUNT_PARTS ? account->parts[next] : 0))
                next = part;
        const double percent =
            next < ACCOUNT_PARTS ? step * round(100 * account->parts[next] / account->total / step) : 0;
        if (!(percent > 0))
            break;
        buffer_printf(line, " %c %s %.0f%%", shown ? '+' : '=', account_part_title(next, of_call), percent);
        shown |= 1U << next;
    }

    if (shown && is_rough)
        buffer_printf(line, " (roughly: %.0f samples)", account->samples);
    else if (!shown)
        buffer_printf(line, ", not divided: %s.",
                      account->reason ? account->reason : "there are too few samples");
}
