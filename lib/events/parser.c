#include "lib/events/parser.h"

#include <stdarg.h>
#include <string.h>

#include "lib/events/generic.h"

void parser_done(Parser *parser) {
    pmu_list_done(&parser->pmus);
}

int parser_load_pmus(Parser *parser) {
    return parser->pmus.items ? 0 : pmu_list_load(&parser->pmus, parser->error);
}

void parser_begin(Parser *parser, const char *text, size_t length) {
    snprintf(parser->typed, sizeof(parser->typed), "%.*s", (int)length, text);
    memcpy(parser->pieces, parser->typed, sizeof(parser->pieces));
    parser->event = (Event){.attr = {.size = sizeof(struct perf_event_attr), .exclude_guest = true}};
    parser->n_codes = 0;
    parser->name = NULL;
}

/* Where CPUs differ, a generic event has its PMU's number above its own. */
static const char *numbered_pmu(const PmuList *pmus, const EventCode *code) {
    const bool is_generic = generic_is_hardware_type(code->type);
    const uint32_t number = is_generic ? (uint32_t)(code->config[0] >> PERF_PMU_TYPE_SHIFT) : code->type;
    const Pmu *pmu = number >= (is_generic ? 1 : PERF_TYPE_MAX) ? pmu_list_find_type(pmus, number) : NULL;
    return pmu ? pmu->name : "";
}

void parser_add_code(Parser *parser, const EventCode *code) {
    Event *event = &parser->event;
    if (parser->n_codes > EVENT_VARIANTS_MAX)
        return;

    const Pmu *pmu = pmu_list_find_type(&parser->pmus, code->type);
    if (pmu && pmu_ignores_code(pmu, code->config[0]))
        event->dead_codes |= 1U << parser->n_codes;

    if (parser->n_codes++ > 0) {
        event->variants[event->n_variants++] = *code;
        return;
    }
    snprintf(event->pmu, sizeof(event->pmu), "%.*s", EVENT_PMU_MAX, numbered_pmu(&parser->pmus, code));
    event->attr.type = code->type;
    event->attr.config = code->config[0];
    event->attr.config1 = code->config[1];
    event->attr.config2 = code->config[2];
}

void parser_blame(Parser *parser, const char *place, const char *format, ...) {
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    error_format(parser->error, "bad-event", "bad event '%s' at position %td: %s", parser->typed,
                 place - parser->pieces + 1, cause);
}

int parser_refuse(Parser *parser, const char *reason) {
    return error_set(parser->error, EINVAL, "bad-event", "cannot use event '%s': %s", parser->typed, reason);
}

int parser_sysfs_failed(Parser *parser, int errnum) {
    return error_set(parser->error, errnum, "no-resources", "cannot look event '%s' up in sysfs: %s",
                     parser->typed, strerror(errnum));
}
