#pragma once

#include "lib/report/report.h"

/* As people read it: "page faults". */
const char *account_part_title(AccountPart part, bool of_call);
/* Adds "CPU 4.2s = user 34% + syscalls 32% + ...", or why there are no parts. */
void account_describe(const ReportAccount *account, bool of_call, Buffer *line);
