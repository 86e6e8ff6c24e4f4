/* "attr/type=4,config=0x1a3/": the numbers of a perf_event_attr, as they are. */

#include <string.h>

#include "lib/events/generic.h"
#include "lib/events/parser.h"
#include "lib/util/nearest.h"

typedef enum AttrTerm {
    ATTR_TYPE,
    ATTR_CONFIG,
    ATTR_CONFIG1,
    ATTR_CONFIG2,
    ATTR_EXCLUDE_USER,
    ATTR_EXCLUDE_KERNEL,
    ATTR_EXCLUDE_HV,
    ATTR_EXCLUDE_IDLE,
    ATTR_EXCLUDE_HOST,
    ATTR_EXCLUDE_GUEST,
    ATTR_TERM_COUNT,
} AttrTerm;

static const struct {
    const char *key;
    uint64_t max;
} attr_terms[ATTR_TERM_COUNT] = {
    [ATTR_TYPE] = {"type", INT32_MAX},         [ATTR_CONFIG] = {"config", UINT64_MAX},
    [ATTR_CONFIG1] = {"config1", UINT64_MAX},  [ATTR_CONFIG2] = {"config2", UINT64_MAX},
    [ATTR_EXCLUDE_USER] = {"exclude_user", 1}, [ATTR_EXCLUDE_KERNEL] = {"exclude_kernel", 1},
    [ATTR_EXCLUDE_HV] = {"exclude_hv", 1},     [ATTR_EXCLUDE_IDLE] = {"exclude_idle", 1},
    [ATTR_EXCLUDE_HOST] = {"exclude_host", 1}, [ATTR_EXCLUDE_GUEST] = {"exclude_guest", 1},
};

static int read_attr_term(Parser *parser, const Term *term, uint64_t values[static ATTR_TERM_COUNT]) {
    Nearest nearest = nearest_start(term->key);
    for (size_t i = 0; i < ATTR_TERM_COUNT; i++) {
        if (strcmp(term->key, attr_terms[i].key) == 0)
            return terms_value(parser, term, attr_terms[i].max, &values[i]);
        nearest_offer(&nearest, attr_terms[i].key);
    }
    nearest_offer(&nearest, "name");
    return parser_fail(parser, term->key, "attr has no term '%s'%s", term->key, nearest_hint(&nearest));
}

int parse_attr_event(Parser *parser, const TermList *terms) {
    struct perf_event_attr *attr = &parser->event.attr;
    uint64_t values[ATTR_TERM_COUNT] = {[ATTR_EXCLUDE_GUEST] = attr->exclude_guest};
    for (size_t i = 0; i < terms->count; i++) {
        const int r = read_attr_term(parser, &terms->items[i], values);
        if (r < 0)
            return r;
    }
    if (!terms_contain(terms, "type"))
        return parser_fail(parser, parser->pieces + strlen("attr/"),
                           "'type' is missing (where perf prints none, it is 0)");

    const EventCode code = {(uint32_t)values[ATTR_TYPE],
                            {values[ATTR_CONFIG], values[ATTR_CONFIG1], values[ATTR_CONFIG2]}};
    const Pmu *pmu = pmu_list_find_type(&parser->pmus, code.type);
    if (pmu && pmu->refusal)
        return parser_refuse(parser, pmu->refusal);

    parser_add_code(parser, &code);
    parser->event.on_core_pmu =
        generic_is_hardware_type(code.type) || code.type == PERF_TYPE_RAW || (pmu && pmu->core);
    attr->exclude_user |= values[ATTR_EXCLUDE_USER];
    attr->exclude_kernel |= values[ATTR_EXCLUDE_KERNEL];
    attr->exclude_hv |= values[ATTR_EXCLUDE_HV];
    attr->exclude_idle |= values[ATTR_EXCLUDE_IDLE];
    attr->exclude_host |= values[ATTR_EXCLUDE_HOST];
    attr->exclude_guest = values[ATTR_EXCLUDE_GUEST];
    return 0;
}
