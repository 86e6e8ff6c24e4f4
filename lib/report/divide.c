#include "lib/report/divide.h"

#include "lib/report/members.h"

static void divide_members(void *object, const Member *member, double divisor) {
    for (; member->name; member++) {
        if (!(member->flags & MEMBER_OF_WORK))
            continue;
        if (member->type != MEMBER_RUNS) {
            *MEMBER_AT(double, object, member) /= divisor;
            continue;
        }
        const RunList *runs = MEMBER_AT(const RunList, object, member);
        for (size_t i = 0; i < runs->count; i++)
            runs->items[i] /= divisor;
    }
}

static void divide_account(ReportAccount *account, double divisor) {
    divide_members(account, account_members, divisor);
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        account->parts[part] /= divisor;
}

static void divide_row(ReportRow *row, size_t n_events, double divisor) {
    divide_members(row, row_members, divisor);
    for (size_t i = 0; i < row->n_errnos; i++)
        row->errnos[i].calls /= divisor;
    for (size_t i = 0; i < n_events; i++)
        divide_members(&row->values[i], value_members, divisor);
    if (row->account)
        divide_account(row->account, divisor);
}

void report_divide(Report *report, double operations) {
    const RowList lists[] = {
        report->rows, report->regions, report->thread_totals, {&report->totals, 1, true}};
    const double divisor = operations / report_operations(report);

    for (const RowList *list = lists; list < lists + ARRAY_SIZE(lists); list++)
        for (size_t i = 0; i < list->count; i++)
            divide_row(&list->items[i], report->n_events, divisor);
    for (size_t i = 0; i < report->n_events; i++) {
        report->events[i].scope_total /= divisor;
        divide_members(&report->events[i].net, net_members, divisor);
    }
    divide_account(&report->account, divisor);
    report->per = operations;
}
