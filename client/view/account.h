#pragma once

#include "lib/report/report.h"

/* Adds "CPU 4.2s = user 34% + syscalls 32% + ...", or why there are no parts. */
void account_describe(const ReportAccount *account, bool of_call, Buffer *line);
