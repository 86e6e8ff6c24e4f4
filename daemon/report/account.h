#pragma once

#include "daemon/profile/profile.h"

/* The ns that the timer's samples stand for since the profile's start. Unlike the parts of a report's
 * account, they are not scaled, and so never fall. NAN for a part that the timer cannot see. */
void account_sampled(const Profile *profile, double ret[ACCOUNT_PARTS]);

/* The timer's samples, by part. */
typedef struct AccountWeights {
    double parts[ACCOUNT_PARTS];
    double sum;
    double samples;
} AccountWeights;

bool account_counts(const StackEntry *entry);
/* In the scope's account, a syscall takes its faults in. */
AccountPart account_part_in_scope(AccountPart part, bool is_in_call);
void account_weigh(AccountWeights *weights, AccountPart part, StackAmount amount);
bool account_sees_probe(const Profile *profile);

typedef struct AccountBasis {
    AccountWeights weights;
    double probe_ns; /* as in a Build */
    double switching_ns;
    bool sees_probe;
    const char *obstacle;  /* why there can be no account, or NULL */
    const char *shortfall; /* why the samples might stand for too little of the time; NULL if they cannot */
} AccountBasis;

/* Divides the report's CPU time. Returns false when the account has only a reason. */
bool account_divide(const AccountBasis *basis, Report *report);
/* After that, this gives a syscall its own. */
void account_for_call(const AccountBasis *basis, const AccountWeights *weights, Report *report,
                      ReportRow *row);
