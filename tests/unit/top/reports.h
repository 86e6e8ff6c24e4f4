#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/report/read.h"

#define ROW(keys, calls, cycles)                                                              \
    "{" keys ",'calls':" #calls ",'measured':" #calls ",'values':{'cycles':{'total':" #cycles \
    "},'instructions':{'total':500},'cache-misses':null}}"

/* `rows` is JSON with apostrophes for its quotes. */
static inline Report *report_of(double seconds, const char *rows) {
    CLEANUP(buffer_done) Buffer text = {0};
    Report *report = NULL;
    Error error = {0};

    buffer_printf(&text,
                  "{'format':1,'by':[],'window':{'seconds':%f},'rows':[%s],'events':["
                  "{'name':'cycles','status':'counting'},{'name':'instructions','status':'counting'},"
                  "{'name':'cache-misses','status':'not-supported','reason':'there is no such counter'}]}",
                  seconds, rows);
    for (char *quote = text.data; (quote = strchr(quote, '\''));)
        *quote = '"';
    if (report_parse(text.data, text.length, "the report", &report, &error) < 0)
        fail_msg("%s", error.message);
    return report;
}
