#include "lib/util/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "lib/util/clock.h"
#include "lib/util/text.h"

/* The kernel's PID_MAX_LIMIT and its largest NR_CPUS. */
#define PID_LIMIT 4194304
#define CPU_LIMIT 8192

/* Decimals after the ninth are dropped. */
#define FRACTION_SCALE UINT64_C(1000000000)

#define bad_value(error, text, format, ...) \
    error_set(error, EINVAL, "bad-value", "'%.100s' " format, text, ##__VA_ARGS__)

/* A number such as 1.5, kept exact: strtod() would follow the locale, and take signs, exponents and "nan". */
typedef struct Decimal {
    uint64_t whole;
    uint64_t billionths;
} Decimal;

typedef struct Unit {
    const char *suffix;
    uint64_t factor;
} Unit;

static const Unit time_units[] = {
    {"ns", 1},
    {"us", NS_PER_US},
    {"µs", NS_PER_US},
    {"ms", NS_PER_MS},
    {"s", NS_PER_SECOND},
    {"sec", NS_PER_SECOND},
    {"m", 60 * NS_PER_SECOND},
    {"min", 60 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
    {"d", 86400 * NS_PER_SECOND},
    {0},
};

static const Unit count_units[] = {
    {"", 1}, {"k", 1000}, {"K", 1000}, {"M", 1000000}, {"G", 1000000000}, {"T", 1000000000000}, {0},
};

/* The take_ functions move `*text` past what they accept. */

static bool take_uint(const char **text, uint64_t *ret) {
    const char *cursor = *text;
    uint64_t value = 0;
    for (; isdigit((unsigned char)*cursor); cursor++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, *cursor - '0', &value))
            return false;
    if (cursor == *text)
        return false;
    *text = cursor;
    *ret = value;
    return true;
}

static bool take_decimal(const char **text, Decimal *ret) {
    Decimal number = {0};
    if (**text != '.' && !take_uint(text, &number.whole))
        return false;
    if (**text == '.') {
        if (!isdigit((unsigned char)*++*text))
            return false;
        for (uint64_t place = FRACTION_SCALE / 10; isdigit((unsigned char)**text); place /= 10)
            number.billionths += place * (uint64_t)(*(*text)++ - '0');
    }
    *ret = number;
    return true;
}

static bool decimal_scale(Decimal number, uint64_t factor, uint64_t *ret) {
    const unsigned __int128 product = (unsigned __int128)number.whole * factor +
                                      (unsigned __int128)number.billionths * factor / FRACTION_SCALE;
    if (product > UINT64_MAX)
        return false;
    *ret = (uint64_t)product;
    return true;
}

/* A number and one of the units. */
static bool take_quantity(const char **text, const Unit *units, uint64_t *ret) {
    Decimal number;
    if (!take_decimal(text, &number))
        return false;

    const size_t length = strcspn(*text, "0123456789. ");
    for (const Unit *unit = units; unit->suffix; unit++)
        if (strlen(unit->suffix) == length && strncmp(*text, unit->suffix, length) == 0) {
            *text += length;
            return decimal_scale(number, unit->factor, ret);
        }
    return false;
}

/* One or more quantities of time, which add up. */
static bool read_time(const char *text, uint64_t *ret_ns) {
    uint64_t total = 0;
    do {
        uint64_t part = 0;
        if (!take_quantity(&text, time_units, &part) || __builtin_add_overflow(total, part, &total))
            return false;
        text += strspn(text, " ");
    } while (*text);
    *ret_ns = total;
    return true;
}

int parse_uint(const char *text, uint64_t min, uint64_t max, uint64_t *ret, Error *error) {
    const char *rest = text;
    uint64_t value = 0;
    if (!take_uint(&rest, &value) || *rest || value < min || value > max)
        return bad_value(error, text, "is not a whole number from %" PRIu64 " to %" PRIu64, min, max);
    *ret = value;
    return 0;
}

int parse_bool(const char *text, bool *ret, Error *error) {
    static const struct {
        const char *word;
        bool value;
    } words[] = {
        {"yes", true}, {"true", true},   {"on", true},   {"1", true},
        {"no", false}, {"false", false}, {"off", false}, {"0", false},
    };

    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strcasecmp(text, words[i].word) == 0) {
            *ret = words[i].value;
            return 0;
        }
    return bad_value(error, text, "is neither yes nor no; use yes, true, on or 1, or no, false, off or 0");
}

int parse_duration(const char *text, uint64_t *ret_ns, Error *error) {
    const char *rest = text;
    Decimal seconds;
    const bool bare = take_decimal(&rest, &seconds) && *rest == '\0';
    if (bare ? decimal_scale(seconds, NS_PER_SECOND, ret_ns) : read_time(text, ret_ns))
        return 0;
    return bad_value(error, text, "is not a duration; write it like 500ms, 10s, 5m or 1h30m");
}

int parse_size(const char *text, uint64_t *ret, Error *error) {
    static const char units[] = "KMGT";
    const char *rest = text;
    Decimal number;

    const bool has_number = take_decimal(&rest, &number);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    rest += unit ? 1 + (strcasecmp(rest + 1, "iB") == 0) : 0;
    if (has_number && (!*rest || strcasecmp(rest, "B") == 0) &&
        decimal_scale(number, unit ? UINT64_C(1024) << 10 * (unit - units) : 1, ret))
        return 0;
    return bad_value(error, text, "is not a size; write it like 256M or 1G");
}

int parse_percent(const char *text, double *ret, Error *error) {
    const char *rest = text;
    Decimal number;
    if (!take_decimal(&rest, &number) || strcmp(rest, "%") != 0)
        return bad_value(error, text, "is not a percentage; write it like 0.5%% or 5%%");
    *ret = ((double)number.whole * (double)FRACTION_SCALE + (double)number.billionths) /
           (100.0 * (double)FRACTION_SCALE);
    return 0;
}

int parse_measure(const char *text, uint32_t *ret, Error *error) {
    uint64_t rate = 0;
    if (strcmp(text, "auto") == 0)
        rate = MEASURE_AUTO;
    else if (strcmp(text, "all") == 0)
        rate = MEASURE_ALL;
    else if (strcmp(text, "none") == 0)
        rate = MEASURE_NONE;
    else if (parse_uint(text, 1, MEASURE_MAX, &rate, NULL) < 0)
        return bad_value(error, text,
                         "is not a measuring rate; use auto, all, none, or N (1 to %u) for one call in N",
                         MEASURE_MAX);
    *ret = (uint32_t)rate;
    return 0;
}

int parse_threshold(const char *text, char **ret_event, uint64_t *ret_amount, Error *error) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return bad_value(error, text, "is not EVENT=N; write it like cycles=50k or cpu-time=20us");

    AUTO_FREE char *event = strndup(text, (size_t)(equals - text));
    if (!event)
        return error_no_memory(error);

    /* Only times take units of time, or "cycles=5m" would quietly mean 300 billion. */
    const bool is_time = text_has_suffix(event, "-time") || strstr(event, "-clock");
    const char *rest = equals + 1;
    uint64_t amount = 0;
    const bool is_count = take_quantity(&rest, count_units, &amount) && *rest == '\0';
    if (!is_count && !(is_time && read_time(equals + 1, &amount)))
        return bad_value(error, text, "has no valid amount after the '='; write it like %s",
                         is_time ? "500ns, 20us or 1.5ms" : "500, 50k, 1.5M or 2G");

    *ret_event = TAKE_PTR(event);
    *ret_amount = amount;
    return 0;
}

typedef struct IdSyntax {
    uint32_t min;
    uint32_t max;
    bool has_ranges;
    const char *expected;
} IdSyntax;

static bool read_id_range(const char *text, const IdSyntax *syntax, uint64_t *ret_first, uint64_t *ret_last) {
    if (!take_uint(&text, ret_first))
        return false;
    *ret_last = *ret_first;
    if (syntax->has_ranges && *text == '-') {
        text++;
        if (!take_uint(&text, ret_last))
            return false;
    }
    return *text == '\0' && syntax->min <= *ret_first && *ret_first <= *ret_last && *ret_last <= syntax->max;
}

static int parse_ids(const char *text, const IdSyntax *syntax, IdList *list, Error *error) {
    CLEANUP(string_list_done) StringList words = {0};
    CLEANUP(id_list_done) IdList result = {0};
    if (string_list_split(&words, text, LIST_SEPARATORS) < 0 || id_list_copy(list, &result) < 0)
        return error_no_memory(error);

    /* An empty list means "everything" to most callers, which a stray comma must not ask for. */
    if (words.count == 0 && strchr(text, ','))
        return bad_value(error, text, "is not %s", syntax->expected);

    for (size_t i = 0; i < words.count; i++) {
        uint64_t first = 0;
        uint64_t last = 0;
        if (!read_id_range(words.items[i], syntax, &first, &last))
            return bad_value(error, words.items[i], "is not %s", syntax->expected);
        for (uint64_t id = first; id <= last; id++)
            if (id_list_add(&result, (uint32_t)id) < 0)
                return error_no_memory(error);
    }

    id_list_done(list);
    *list = result;
    result = (IdList){0};
    return 0;
}

int parse_pids(const char *text, IdList *list, Error *error) {
    static const IdSyntax syntax = {
        .min = 1, .max = PID_LIMIT, .expected = "a process or thread ID; write a list like 1200,1305"};
    return parse_ids(text, &syntax, list, error);
}

int parse_cpus(const char *text, IdList *list, Error *error) {
    static const IdSyntax syntax = {.max = CPU_LIMIT - 1,
                                    .has_ranges = true,
                                    .expected = "a CPU number or a rising range; write a list like 0-3,8"};
    return parse_ids(text, &syntax, list, error);
}
