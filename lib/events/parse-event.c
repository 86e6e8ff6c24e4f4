/* One event: which of the forms it has, its name, and its modifiers. */

#include <string.h>

#include "lib/events/cpu-model.h"
#include "lib/events/generic.h"
#include "lib/events/machine.h"
#include "lib/events/parser.h"
#include "lib/util/nearest.h"
#include "lib/util/times.h"

#define MODIFIERS "ukhGHID"
/* The rest of perf's, which are about sampling or groups. */
#define FOREIGN_MODIFIERS "pPSWeb"
/* From here on, each design of core numbers its events in its own way. */
#define ARM_FIRST_PRIVATE_EVENT 0xc0

/* As in perf, any modifier but u and H also lets in what a guest of this machine does. */
static int apply_modifiers(Parser *parser, const char *letters) {
    if (!*letters)
        return parser_fail(parser, letters, "a modifier is missing, such as u or k");
    for (const char *letter = letters; *letter; letter++) {
        if (strchr(FOREIGN_MODIFIERS, *letter))
            return parser_fail(parser, letter, "modifier '%c' has no meaning for a counter that is only read",
                               *letter);
        if (!strchr(MODIFIERS, *letter))
            return parser_fail(parser, letter, "unknown modifier '%c' (there are u, k, h, G, H, I and D)",
                               *letter);
        if (strchr(letters, *letter) != letter)
            return parser_fail(parser, letter, "modifier '%c' is given twice", *letter);
    }

    struct perf_event_attr *attr = &parser->event.attr;
    const bool by_level = strpbrk(letters, "ukh");
    const bool by_side = strpbrk(letters, "GH");
    attr->exclude_user |= by_level && !strchr(letters, 'u');
    attr->exclude_kernel |= by_level && !strchr(letters, 'k');
    attr->exclude_hv = by_level && !strchr(letters, 'h');
    attr->exclude_host = by_side && !strchr(letters, 'H');
    attr->exclude_guest = by_side ? !strchr(letters, 'G') : strchr(letters, 'u') != NULL;
    attr->exclude_idle = strchr(letters, 'I') != NULL;
    return 0;
}

static int offer_vendor_name(const char *name, const char *description UNUSED, void *nearest) {
    nearest_offer(nearest, name);
    return 0;
}

static void offer_known_names(const Parser *parser, Nearest *nearest) {
    GenericEvent generic;
    for (size_t cursor = 0; generic_next(&cursor, &generic);) {
        nearest_offer(nearest, generic.name);
        if (generic.alias)
            nearest_offer(nearest, generic.alias);
    }
    nearest_offer(nearest, "auto");
    for (Time time = 0; time < TIME_COUNT; time++)
        nearest_offer(nearest, time_name(time));

    CLEANUP(string_list_done) StringList aliases = {0};
    for (size_t i = 0; i < parser->pmus.count; i++)
        if (!parser->pmus.items[i].refusal)
            pmu_aliases(&parser->pmus.items[i], &aliases);
    for (size_t i = 0; i < aliases.count; i++)
        nearest_offer(nearest, aliases.items[i]);
    vendor_each(offer_vendor_name, nearest);
}

static int unknown_event(Parser *parser, const char *name) {
    Nearest nearest = nearest_start(name);
    offer_known_names(parser, &nearest);
    return error_set(parser->error, ENOENT, "unknown-event",
                     "unknown event '%s'%s; see 'pmusys list events'%s", name, nearest_hint(&nearest),
                     parser->pmus.n_core > 0 && !vendor_knows_cpu()
                         ? ". This libpfm4 does not know the CPU, so its vendor's names do not work. Install "
                           "a newer one, or write the code: cpu/event=N,umask=N/"
                         : "");
}

/* Where CPUs differ, PERF_TYPE_RAW reaches only one kind. */
static void add_raw_codes(Parser *parser, uint64_t config) {
    const PmuList *pmus = &parser->pmus;
    parser->event.on_core_pmu = true;
    if (pmus->n_core <= 1)
        parser_add_code(parser, &(EventCode){PERF_TYPE_RAW, {config}});
    for (size_t i = 0; pmus->n_core > 1 && i < pmus->count; i++)
        if (pmus->items[i].core)
            parser_add_code(parser, &(EventCode){pmus->items[i].type, {config}});
}

/* A name that the kernel knows. -ENOENT for any other. */
static int encode_kernel_name(Parser *parser, const char *name) {
    EventCode code;
    if (generic_find(name, &code)) {
        parser_add_code(parser, &code);
        parser->event.on_core_pmu = generic_is_hardware_type(code.type);
        return 0;
    }

    const int r = parser_load_pmus(parser);
    if (r < 0)
        return r;
    if (!generic_find_raw(name, &code.config[0]))
        return parse_pmu_alias(parser, name);
    add_raw_codes(parser, code.config[0]);
    return 0;
}

int parse_vendor_code(Parser *parser, const VendorCode *code) {
    const PmuList *pmus = &parser->pmus;
    parser->event.on_core_pmu = true;
    parser->event.attr.exclude_user |= code->exclude_user;
    parser->event.attr.exclude_kernel |= code->exclude_kernel;

    /* On big.LITTLE no PMU owns PERF_TYPE_RAW, and each takes it. libpfm4 knows only the first core. */
    if (code->type != PERF_TYPE_RAW || pmus->n_core <= 1 || pmu_list_find_type(pmus, PERF_TYPE_RAW))
        parser_add_code(parser, &(EventCode){code->type, {code->config, code->config1}});
    else if (code->config < ARM_FIRST_PRIVATE_EVENT)
        add_raw_codes(parser, code->config);
    else
        return parser_refuse(parser, "its number means something else on this machine's other cores; "
                                     "write it as PMU/event=N/");
    return 0;
}

static int encode_vendor_name(Parser *parser, const char *name) {
    VendorCode code;
    const char *cause = NULL;
    const int r = vendor_encode(name, &code, &cause);
    if (r == -EXDEV)
        return parser_refuse(parser, PMU_SHARED_REFUSAL);
    if (r == -EINVAL) {
        const char *model_end = strstr(name, "::");
        const char *event = model_end ? model_end + 2 : name;
        Nearest nearest = nearest_start(event);
        vendor_each(offer_vendor_name, &nearest);
        const char *end = event + strcspn(event, ":.");
        return parser_fail(parser, *end ? end + 1 : end, "%s%s", cause, nearest_hint(&nearest));
    }
    return r < 0 ? r : parse_vendor_code(parser, &code);
}

/* A vendor's name has colons of its own, and unit masks such as I: a last part is taken for perf's
 * modifiers only when it names a privilege level. */
static char *cut_vendor_modifiers(char *text) {
    char *colon = strrchr(text, ':');
    if (!colon || !strpbrk(colon + 1, "ukh") || colon[1 + strspn(colon + 1, MODIFIERS)])
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static int parse_without_terms(Parser *parser) {
    char *name = parser->pieces;
    char *modifiers = name;
    strsep(&modifiers, ":");

    int r = encode_kernel_name(parser, name);
    if (r == -ENOENT) {
        memcpy(parser->pieces, parser->typed, sizeof(parser->pieces));
        modifiers = cut_vendor_modifiers(name);
        r = encode_vendor_name(parser, name);
    }
    if (r == -ENOENT)
        return unknown_event(parser, name);
    return r == 0 && modifiers ? apply_modifiers(parser, modifiers) : r;
}

static int unknown_pmu(Parser *parser, const char *name) {
    Nearest nearest = nearest_start(name);
    nearest_offer(&nearest, "attr");
    nearest_offer(&nearest, "cpu");
    for (size_t i = 0; i < parser->pmus.count; i++)
        nearest_offer(&nearest, parser->pmus.items[i].name);
    return parser_fail(parser, name, "this machine has no PMU '%s'%s", name, nearest_hint(&nearest));
}

static int encode_with_terms(Parser *parser, const char *head, const TermList *terms) {
    int r = parser_load_pmus(parser);
    if (r < 0)
        return r;
    if (strcmp(head, "attr") == 0)
        return parse_attr_event(parser, terms);

    r = parse_pmu_event(parser, head, terms);
    if (r != -ENOENT)
        return r;

    r = encode_kernel_name(parser, head);
    if (r == -ENOENT)
        r = encode_vendor_name(parser, head);
    if (r == -ENOENT)
        return terms->count > 0 ? unknown_pmu(parser, head) : unknown_event(parser, head);
    if (r == 0 && terms->count > 0)
        return parser_fail(parser, terms->items[0].key,
                           "'%s' is an event, and takes no term but name=", head);
    return r;
}

static int parse_with_terms(Parser *parser) {
    char *rest = parser->pieces;
    const char *head = strsep(&rest, "/");
    char *inside = strsep(&rest, "/");
    if (!rest)
        return parser_fail(parser, inside + strlen(inside), "the closing '/' is missing");

    TermList terms;
    int r = terms_split(parser, inside, &terms);
    if (r == 0 && *rest)
        r = apply_modifiers(parser, *rest == ':' ? rest + 1 : rest);
    return r < 0 ? r : encode_with_terms(parser, head, &terms);
}

/* The kernel opens all of these, and gives a number that is not what was asked for. */
static int check_meaning(Parser *parser) {
    const struct perf_event_attr *attr = &parser->event.attr;
    if (attr->exclude_user && attr->exclude_kernel && attr->exclude_hv)
        return parser_refuse(parser, "it leaves out every privilege level");
    if (attr->type != PERF_TYPE_SOFTWARE)
        return 0;

    if (attr->config == PERF_COUNT_SW_DUMMY || attr->config == PERF_COUNT_SW_BPF_OUTPUT)
        return parser_refuse(parser, "it never counts anything");
    if (strcmp(event_unit(&parser->event), "ns") == 0 && (attr->exclude_user || attr->exclude_kernel))
        return parser_refuse(parser,
                             "the kernel's clocks run on at every privilege level; leave out the modifier");
    return 0;
}

/* Before Linux 6.9 the kernel has Zen 1's code for these on every Zen, and sysfs shows which it has. */
static bool is_stall_that_zen4_lacks(const struct perf_event_attr *attr) {
    char terms[64];
    return attr->type == PERF_TYPE_HARDWARE &&
           (attr->config == PERF_COUNT_HW_STALLED_CYCLES_FRONTEND ||
            attr->config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND) &&
           machine_read("/sys/bus/event_source/devices/cpu/events/stalled-cycles-frontend", terms,
                        sizeof(terms)) == 0 &&
           strstr(terms, "event=0x87") && cpu_design() == DESIGN_ZEN4;
}

static const char *find_lack(const Event *event) {
    const struct perf_event_attr *attr = &event->attr;

    if (attr->exclude_user && attr->exclude_kernel && (!event->on_core_pmu || cpu_design() != DESIGN_ARM))
        return "only Arm's hardware events have a hypervisor level, so :h alone would always count 0";
    if (is_stall_that_zen4_lacks(attr))
        return "this kernel gives it a code that Zen 4 and later lack. Linux 6.9 has stalled-cycles-frontend";
    return NULL;
}

int parse_event(Parser *parser) {
    const char *text = parser->pieces;
    const char *brace = strpbrk(text, "{}");
    if (brace)
        return parser_fail(parser, brace,
                           "there are no groups, as all counters are read together; leave out the braces");
    if (*text == '/' || *text == ':')
        return parser_fail(parser, text, "a name is missing before '%c'", *text);

    const int r = strchr(text, '/') ? parse_with_terms(parser) : parse_without_terms(parser);
    if (r < 0)
        return r;
    parser->event.lack = find_lack(&parser->event);
    return check_meaning(parser);
}
