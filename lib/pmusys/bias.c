#include "lib/pmusys/bias.h"

#include "lib/util/clock.h"
#include "lib/util/macros.h"

#define TRIALS 31
/* Multiplexed counters get their turn within a few ticks of the thread's CPU time. */
#define PATIENCE_NS (30 * NS_PER_MS)

static int compare(const void *a, const void *b) {
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

Bias bias_measure(BiasTrial trial, void *context, size_t n_columns) {
    const uint64_t deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_NS;
    int64_t trials[TRIALS][COLUMNS_MAX];
    Bias bias = {0};

    for (size_t done = 0; done < TRIALS;)
        if (trial(context, trials[done]))
            done++;
        else if (clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline)
            return bias;

    for (size_t column = 0; column < n_columns; column++) {
        int64_t sorted[TRIALS];
        for (size_t i = 0; i < TRIALS; i++)
            sorted[i] = trials[i][column];
        qsort(sorted, TRIALS, sizeof(*sorted), compare);
        bias.usual[column] = sorted[TRIALS / 2];
        bias.error[column] = sorted[TRIALS * 9 / 10] - bias.usual[column];
    }
    bias.known = true;
    return bias;
}
