#include "lib/report/pool.h"

#include "lib/report/merge.h"

void pool_done(Pool *pool) {
    report_free(pool->merged);
    while (pool->count > 0)
        report_free(pool->reports[--pool->count]);
    free(pool->reports);
    *pool = (Pool){0};
}

int pool_add(Pool *pool, Report **report, Error *error) {
    Report **reports = reallocarray(pool->reports, pool->count + 1, sizeof(Report *));
    if (!reports)
        return error_no_memory(error);
    pool->reports = reports;
    reports[pool->count++] = TAKE_PTR(*report);
    return 0;
}

int pool_merge(Pool *pool, Error *error) {
    report_free(TAKE_PTR(pool->merged));
    return report_merge((const Report *const *)pool->reports, pool->count, &pool->merged, error);
}
