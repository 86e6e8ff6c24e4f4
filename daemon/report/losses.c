#include "daemon/report/losses.h"

static const struct {
    const char *name;
    const char *reason;
} causes[LOSS_CAUSES] = {
    [LOSS_UNSEEN_SWITCH] = {"unseen-switch", "the kernel did not report a context switch"},
    [LOSS_UNSEEN_END] = {"unseen-end", "the end never came, or the probe did not see it"},
    [LOSS_PROBE_SKIPPED] = {"probe-skipped",
                            "the kernel skipped the probe while another program used a BPF map"},
    [LOSS_PREEMPTED] = {"preempted", "the probe was preempted while it read the counters"},
    [LOSS_CREDENTIALS] = {"credentials", "the thread took on credentials that this profile may not see"},
};

ReportLost losses_between(const Losses *before, const Losses *after) {
    static const Losses none;
    before = before ? before : &none;
    ReportLost lost = {.table_full = (double)(after->table_full - before->table_full),
                       .probe_misses = (double)(after->probe_misses - before->probe_misses)};

    for (SiteKind kind = 0; kind < SITE_KINDS; kind++)
        for (LossCause cause = LOSS_NONE + 1; cause < LOSS_CAUSES; cause++) {
            const double count = (double)(after->unpaired[kind][cause] - before->unpaired[kind][cause]);
            lost.unpaired += count;
            if (count > 0)
                lost.causes[lost.n_causes++] = (ReportLoss){kind == SITE_REGION ? "passes" : "calls",
                                                            causes[cause].name, causes[cause].reason, count};
        }
    return lost;
}
