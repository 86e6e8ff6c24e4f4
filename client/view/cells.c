#include "client/view/cells.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "lib/util/text.h"

static const struct {
    const char *event;
    const char *name;
} short_names[] = {
    {"cycles", "CYC"},           {"instructions", "INSN"},    {"cache-misses", "MISS"},
    {"cache-references", "REF"}, {"page-faults", "FAULT"},    {"cpu-time", "CPU"},
    {"wall-time", "WALL"},       {"blocked-time", "BLOCKED"}, {"runnable-time", "RUNNABLE"},
};

Title event_title(const char *event, const char *suffix) {
    Title title;

    for (size_t i = 0; *suffix && i < ARRAY_SIZE(short_names); i++)
        if (strcmp(event, short_names[i].event) == 0)
            event = short_names[i].name;
    snprintf(title.text, sizeof(title.text), "%.64s%s", event,
             suffix + (suffix[0] == '/' && *event && event[strlen(event) - 1] == '/'));

    /* A modifier's case matters: ":h" is not ":H". */
    for (char *c = title.text; *c && *c != ':'; c++)
        *c = (char)(isascii(*c) ? toupper(*c) : *c);
    return title;
}

bool event_repeats_cpu_time(const ReportEvent *event) {
    return strcmp(event->name, "tsc") == 0;
}

bool event_is_named(const ReportEvent *event, const Options *options) {
    for (size_t i = 0; i < options->events.count; i++)
        if (strstr(options->events.items[i], event->name))
            return true;
    return options->sort && text_after_prefix(options->sort, event->name);
}

bool event_is_shown(const ReportEvent *event, const Options *options) {
    return event->counted && (!event_repeats_cpu_time(event) || event_is_named(event, options));
}

bool row_has_samples(const ReportRow *row) {
    return row->measured > 0 || row->calls > row->in_flight;
}

Figure cell_amount(const ReportRow *row, const ReportEvent *event, const ReportValue *value, double amount) {
    if (!value->present && row_has_samples(row))
        return (Figure){NOT_COUNTED};
    return format_amount(amount, event->is_time);
}

Figure cell_near_bias(Figure figure, bool near_bias) {
    Figure result;

    if (!near_bias || strcmp(figure.text, "-") == 0)
        return figure;
    snprintf(result.text, sizeof(result.text), "~%.30s", figure.text);
    return result;
}

Figure cell_per_call(const ReportRow *row, const ReportEvent *event, const ReportValue *value,
                     double amount) {
    return cell_near_bias(cell_amount(row, event, value, amount), value->present && value->near_bias);
}

Figure cell_id(double id) {
    return isnan(id) ? (Figure){"-"} : format_exact(id);
}

double value_noise(const ReportValue *value) {
    double squares = 0;
    double n = 0;

    for (size_t i = 0; i < value->run_means.count; i++)
        if (!isnan(value->run_means.items[i])) {
            squares += pow(value->run_means.items[i] - value->mean, 2);
            n++;
        }
    return n < 2 ? NAN : sqrt(squares / (n - 1)) / fabs(value->mean);
}
