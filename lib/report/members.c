#include "lib/report/members.h"

#include <stddef.h>

#define NAMED(name, Type, field, ...) \
    { name, offsetof(Type, field), .type = __VA_ARGS__ }
#define FIELD(Type, field, ...) NAMED(#field, Type, field, __VA_ARGS__)

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

const Member head_members[] = {
    FIELD(Report, profile, MEMBER_TEXT),
    FIELD(Report, instance, MEMBER_TEXT),
    FIELD(Report, measure, MEMBER_TEXT),
    FIELD(Report, runs, MEMBER_NUMBER, MEMBER_OPTIONAL),
    FIELD(Report, command, MEMBER_TEXT, MEMBER_OPTIONAL),
    FIELD(Report, boot, MEMBER_TEXT, MEMBER_OPTIONAL),
    FIELD(Report, delay, MEMBER_REAL, MEMBER_OPTIONAL),
    FIELD(Report, per, MEMBER_NUMBER, MEMBER_OPTIONAL),
    {0},
};

const Member tail_members[] = {
    FIELD(Report, rows_omitted, MEMBER_COUNT),
    FIELD(Report, scope_totals_estimated, MEMBER_FLAG),
    {0},
};

const Member window_members[] = {
    FIELD(Report, start, MEMBER_TEXT),
    FIELD(Report, seconds, MEMBER_REAL),
    {0},
};

const Member scope_members[] = {
    NAMED("description", Report, scope, MEMBER_TEXT),
    FIELD(Report, syscalls, MEMBER_TEXT, MEMBER_OPTIONAL),
    {0},
};

const Member host_members[] = {
    FIELD(ReportHost, name, MEMBER_TEXT),
    FIELD(ReportHost, kernel, MEMBER_TEXT),
    FIELD(ReportHost, arch, MEMBER_TEXT),
    FIELD(ReportHost, cpu, MEMBER_TEXT),
    FIELD(ReportHost, cpus, MEMBER_NUMBER, 0, MERGE_MAX),
    {0},
};

const Member event_members[] = {
    FIELD(ReportEvent, name, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportEvent, unit, MEMBER_TEXT),
    FIELD(ReportEvent, status, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportEvent, reason, MEMBER_TEXT, MEMBER_OPTIONAL),
    FIELD(ReportEvent, meaning, MEMBER_TEXT, MEMBER_OPTIONAL),
    FIELD(ReportEvent, bias, MEMBER_REAL, MEMBER_OPTIONAL),
    FIELD(ReportEvent, bias_cold, MEMBER_REAL, MEMBER_OPTIONAL),
    FIELD(ReportEvent, bias_switch, MEMBER_REAL, MEMBER_OPTIONAL),
    {0},
};

const Member attr_members[] = {
    FIELD(ReportAttr, type, MEMBER_NUMBER),
    FIELD(ReportAttr, config, MEMBER_TEXT),
    FIELD(ReportAttr, pmu, MEMBER_TEXT, MEMBER_OPTIONAL),
    {0},
};

const Member net_members[] = {
    FIELD(ReportNet, total, MEMBER_NUMBER, MEMBER_OF_WORK, MERGE_MEAN_OF_KNOWN),
    FIELD(ReportNet, error, MEMBER_COUNT, MEMBER_OF_WORK),
    FIELD(ReportNet, run_totals, MEMBER_RUNS, MEMBER_OPTIONAL | MEMBER_OF_WORK),
    {0},
};

const Member row_members[] = {
    FIELD(ReportRow, exited, MEMBER_FLAG, MEMBER_OPTIONAL),
    FIELD(ReportRow, other, MEMBER_FLAG, MEMBER_OPTIONAL),
    FIELD(ReportRow, calls, MEMBER_COUNT, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, errors, MEMBER_COUNT, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, denied, MEMBER_COUNT, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, interrupted, MEMBER_COUNT, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, measured, MEMBER_COUNT, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, in_flight, MEMBER_COUNT, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, lost, MEMBER_COUNT, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, switches, MEMBER_NUMBER, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportRow, bytes, MEMBER_NUMBER, MEMBER_OF_CALLS | MEMBER_OF_BYTES | MEMBER_OF_WORK),
    FIELD(ReportRow, estimated, MEMBER_FLAG),
    FIELD(ReportRow, peak, MEMBER_TEXT, MEMBER_OPTIONAL),
    FIELD(ReportRow, run_errors, MEMBER_RUNS, MEMBER_OF_CALLS | MEMBER_OPTIONAL | MEMBER_OF_WORK),
    {0},
};

const Member value_members[] = {
    FIELD(ReportValue, total, MEMBER_NUMBER, MEMBER_OF_WORK),
    FIELD(ReportValue, mean, MEMBER_REAL, MEMBER_OF_CALLS, MERGE_MEAN_OF_KNOWN),
    FIELD(ReportValue, raw_total, MEMBER_NUMBER, MEMBER_OF_CALLS | MEMBER_OF_WORK),
    FIELD(ReportValue, near_bias, MEMBER_FLAG, MEMBER_OF_CALLS),
    FIELD(ReportValue, sampling_error, MEMBER_REAL, MEMBER_OF_CALLS, MERGE_ERROR),
    FIELD(ReportValue, total_error, MEMBER_NUMBER, MEMBER_OPTIONAL | MEMBER_OF_WORK, MERGE_ERROR),
    FIELD(ReportValue, coverage, MEMBER_REAL, MEMBER_OF_CALLS, MERGE_MEAN_OF_KNOWN),
    FIELD(ReportValue, p50, MEMBER_NUMBER, MEMBER_OF_CALLS, MERGE_MEAN_OF_KNOWN),
    FIELD(ReportValue, p99, MEMBER_NUMBER, MEMBER_OF_CALLS, MERGE_MEAN_OF_KNOWN),
    FIELD(ReportValue, max, MEMBER_NUMBER, MEMBER_OF_CALLS, MERGE_MAX),
    FIELD(ReportValue, per_byte, MEMBER_REAL, MEMBER_OF_CALLS | MEMBER_OF_BYTES, MERGE_MEAN_OF_KNOWN),
    FIELD(ReportValue, run_means, MEMBER_RUNS, MEMBER_OPTIONAL),
    FIELD(ReportValue, run_totals, MEMBER_RUNS, MEMBER_OPTIONAL | MEMBER_OF_WORK),
    {0},
};

const Member bucket_members[] = {
    FIELD(ReportBucket, low, MEMBER_NUMBER, MEMBER_REQUIRED),
    FIELD(ReportBucket, high, MEMBER_NUMBER, MEMBER_REQUIRED),
    FIELD(ReportBucket, calls, MEMBER_COUNT),
    {0},
};

const Member lost_members[] = {
    FIELD(ReportLost, unpaired, MEMBER_COUNT, 0, MERGE_SUM),
    FIELD(ReportLost, table_full, MEMBER_COUNT, 0, MERGE_SUM),
    FIELD(ReportLost, probe_misses, MEMBER_COUNT, 0, MERGE_SUM),
    {0},
};

const Member loss_members[] = {
    FIELD(ReportLoss, of, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportLoss, cause, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportLoss, count, MEMBER_COUNT),
    FIELD(ReportLoss, reason, MEMBER_TEXT, MEMBER_REQUIRED),
    {0},
};

const Member account_members[] = {
    FIELD(ReportAccount, samples, MEMBER_COUNT, 0, MERGE_SUM),
    FIELD(ReportAccount, total, MEMBER_NUMBER, MEMBER_OF_WORK, MERGE_MEAN_OF_KNOWN),
    FIELD(ReportAccount, reason, MEMBER_TEXT, MEMBER_OPTIONAL),
    {0},
};

const Member stacks_members[] = {
    FIELD(ReportStacks, event, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportStacks, unit, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportStacks, samples, MEMBER_COUNT),
    FIELD(ReportStacks, total, MEMBER_COUNT),
    {0},
};

const Member stack_members[] = {
    FIELD(ReportStack, root, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportStack, waker, MEMBER_TEXT, MEMBER_OPTIONAL),
    FIELD(ReportStack, weight, MEMBER_COUNT, MEMBER_REQUIRED),
    FIELD(ReportStack, samples, MEMBER_COUNT),
    {0},
};

const Member history_members[] = {
    FIELD(ReportHistory, end, MEMBER_TEXT),
    {0},
};

const Member gap_members[] = {
    FIELD(ReportGap, start, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportGap, seconds, MEMBER_REAL),
    {0},
};

const Member change_members[] = {
    FIELD(ReportChange, time, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportChange, what, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportChange, kernel, MEMBER_TEXT, MEMBER_REQUIRED),
    {0},
};

const Member versus_members[] = {
    FIELD(ReportVersus, kind, MEMBER_TEXT, MEMBER_REQUIRED),
    FIELD(ReportVersus, event, MEMBER_TEXT),
    FIELD(ReportVersus, start, MEMBER_TEXT),
    FIELD(ReportVersus, end, MEMBER_TEXT),
    FIELD(ReportVersus, seconds, MEMBER_REAL),
    FIELD(ReportVersus, kernel, MEMBER_TEXT),
    {0},
};

const Member row_versus_members[] = {
    FIELD(RowVersus, calls, MEMBER_NUMBER),
    FIELD(RowVersus, mean, MEMBER_REAL),
    FIELD(RowVersus, total, MEMBER_NUMBER),
    FIELD(RowVersus, change, MEMBER_NUMBER),
    FIELD(RowVersus, change_by_cost, MEMBER_NUMBER),
    FIELD(RowVersus, cause, MEMBER_TEXT),
    {0},
};
