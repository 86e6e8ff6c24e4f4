/* Events that sysfs describes: "PMU/TERM,…/", and a PMU's aliases on their own. */

#include <string.h>

#include "lib/events/generic.h"
#include "lib/events/machine.h"
#include "lib/events/parser.h"
#include "lib/util/nearest.h"
#include "lib/util/text.h"

/* Terms that stand for a whole word of the encoding, on every PMU. */
static const char *const word_terms[] = {"config", "config1", "config2"};

static bool find_word_field(const char *key, PmuField *ret) {
    for (unsigned word = 0; word < ARRAY_SIZE(word_terms); word++)
        if (strcmp(key, word_terms[word]) == 0) {
            *ret = (PmuField){word, UINT64_MAX};
            return true;
        }
    return false;
}

static int find_field(const Pmu *pmu, const char *key, PmuField *ret) {
    return find_word_field(key, ret) ? 0 : pmu_field(pmu, key, ret);
}

/* `definition` is what sysfs has for the alias; a value of "?" in it is for the user to give. */
static int expand_alias(Parser *parser, const Pmu *pmu, const char *alias, char *definition,
                        const TermList *terms, EventCode *code) {
    for (char *rest = definition; rest;) {
        char *value = strsep(&rest, ",");
        const char *key = text_trim(strsep(&value, "="));
        if (value && strcmp(value, "?") == 0) {
            if (!terms_contain(terms, key))
                return parser_fail(parser, alias, "'%s' needs a value for '%s'", alias, key);
            continue;
        }

        PmuField field;
        uint64_t number = 1;
        if (find_field(pmu, key, &field) < 0 || (value && !terms_read_number(value, &number)) ||
            number > pmu_field_max(&field))
            return parser_fail(parser, alias, "the kernel's definition of '%s' is not understood at '%.64s'",
                               alias, key);
        pmu_field_store(&field, number, code->config);
    }
    return 0;
}

static int unknown_term(Parser *parser, const Pmu *pmu, const char *key) {
    CLEANUP(string_list_done) StringList known = {0};
    Nearest nearest = nearest_start(key);
    if (pmu_terms(pmu, &known) == 0)
        pmu_aliases(pmu, &known);
    for (size_t i = 0; i < known.count; i++)
        nearest_offer(&nearest, known.items[i]);
    for (size_t i = 0; i < ARRAY_SIZE(word_terms); i++)
        nearest_offer(&nearest, word_terms[i]);
    nearest_offer(&nearest, "name");

    parser_blame(parser, key, "PMU '%s' has no term or event '%s'%s", pmu->name, key, nearest_hint(&nearest));
    return -ESRCH;
}

/* A term that is no field names an event: one of the PMU's own, rNNN, or a generic one. */
static int apply_event_term(Parser *parser, const Pmu *pmu, const Term *term, const TermList *terms,
                            EventCode *code) {
    char definition[ATTRIBUTE_SIZE];
    const char *refusal = NULL;
    const int r = pmu_alias(pmu, term->key, definition, sizeof(definition), &refusal);
    if (r < 0 && r != -ENOENT)
        return parser_sysfs_failed(parser, -r);
    if (r == 0 && term->value)
        return parser_fail(parser, term->value, "'%s' is an event, and takes no value", term->key);
    if (r == 0)
        return refusal ? parser_refuse(parser, refusal)
                       : expand_alias(parser, pmu, term->key, definition, terms, code);

    if (!term->value && generic_find_raw(term->key, &code->config[0]))
        return 0;

    EventCode generic;
    if (term->value || !pmu->core || !generic_find(term->key, &generic) ||
        !generic_is_hardware_type(generic.type))
        return unknown_term(parser, pmu, term->key);
    if (terms->count > 1)
        return parser_fail(parser, term->key, "the generic event '%s' takes no other terms", term->key);

    *code = generic;
    if (parser->pmus.n_core > 1)
        code->config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    return 0;
}

/* The event that is named goes in first, then whole words, then fields: the finer overrides the coarser.
 * -ESRCH when the PMU lacks one of the terms. */
static int encode_on(Parser *parser, const Pmu *pmu, const TermList *terms) {
    EventCode code = {.type = pmu->type};
    PmuField fields[TERMS_MAX] = {0};
    const char *named = NULL;

    for (size_t i = 0; i < terms->count; i++) {
        const Term *term = &terms->items[i];
        int r = find_field(pmu, term->key, &fields[i]);
        if (r == -ENOENT) {
            r = apply_event_term(parser, pmu, term, terms, &code);
            if (r == 0 && named)
                r = parser_fail(parser, term->key, "'%s' and '%s' are two events", named, term->key);
            named = term->key;
        } else if (r < 0) {
            r = r == -EINVAL
                    ? parser_fail(parser, term->key, "the format of '%s' is not understood", term->key)
                    : parser_sysfs_failed(parser, -r);
        }
        if (r < 0)
            return r;
    }

    for (int whole_words = 1; whole_words >= 0; whole_words--)
        for (size_t i = 0; i < terms->count; i++) {
            uint64_t number = 0;
            if (fields[i].mask == 0 || (fields[i].mask == UINT64_MAX) != whole_words)
                continue;
            const int r = terms_value(parser, &terms->items[i], pmu_field_max(&fields[i]), &number);
            if (r < 0)
                return r;
            pmu_field_store(&fields[i], number, code.config);
        }

    parser_add_code(parser, &code);
    parser->event.on_core_pmu = pmu->core;
    return 0;
}

/* "cpu" stands for every core PMU; a name may leave out "uncore_" and the number of the instance. */
static bool pmu_goes_by(const Pmu *pmu, const char *name) {
    if (strcmp(name, "cpu") == 0)
        return pmu->core;

    const char *rest = text_after_prefix(pmu->name, name);
    const char *unit = text_after_prefix(pmu->name, "uncore_");
    if (!rest && unit)
        rest = text_after_prefix(unit, name);
    return rest && (!*rest || (rest[0] == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]));
}

int parse_pmu_event(Parser *parser, const char *pmu_name, const TermList *terms) {
    const PmuList *pmus = &parser->pmus;
    int r = -ENOENT;
    for (size_t i = 0; i < pmus->count + (pmus->n_core == 0); i++) {
        const Pmu *pmu = i < pmus->count ? &pmus->items[i] : &pmu_stand_in;
        if (!pmu_goes_by(pmu, pmu_name))
            continue;
        if (pmu->refusal)
            return parser_refuse(parser, pmu->refusal);
        if (terms->count == 0)
            return parser_fail(parser, pmu_name + strlen(pmu_name) + 1, "no event or term is given");

        r = encode_on(parser, pmu, terms);
        if (r < 0 && r != -ESRCH)
            return r;
    }
    if (parser->n_codes > 0)
        return 0;
    return r == -ESRCH ? -EINVAL : r;
}

int parse_pmu_alias(Parser *parser, const char *alias) {
    const TermList terms = {.items = {{alias, NULL}}, .count = 1};
    const char *refusal = NULL;
    if (!terms_is_key(alias))
        return -ENOENT;

    for (size_t i = 0; i < parser->pmus.count; i++) {
        const Pmu *pmu = &parser->pmus.items[i];
        char definition[ATTRIBUTE_SIZE];
        const char *unused = NULL;
        if (parser->n_codes > 0 && !(parser->event.on_core_pmu && pmu->core))
            continue;

        int r = pmu_alias(pmu, alias, definition, sizeof(definition), &unused);
        if (r == -ENOENT)
            continue;
        if (r < 0)
            return parser_sysfs_failed(parser, -r);
        if (pmu->refusal) {
            refusal = pmu->refusal;
            continue;
        }
        r = encode_on(parser, pmu, &terms);
        if (r < 0)
            return r;
    }
    if (parser->n_codes > 0)
        return 0;
    return refusal ? parser_refuse(parser, refusal) : -ENOENT;
}
