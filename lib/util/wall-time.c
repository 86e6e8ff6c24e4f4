#include "lib/util/wall-time.h"

#include <ctype.h>
#include <string.h>

#include "lib/util/clock.h"

#define YEAR_MAX 2200
#define HALF_A_DAY_MS (INT64_C(12) * 3600 * 1000)

typedef struct Written {
    struct tm fields;
    int ms;
    bool has_date;
    bool has_zone;
    long zone_seconds;
} Written;

int64_t wall_time_now(void) {
    return (int64_t)(realtime_ns() / NS_PER_MS);
}

bool wall_time_is_meant(const char *text) {
    return strchr(text, ':');
}

static const char *take_fraction(const char *text, int *ret_ms) {
    if (text[0] != '.' || !isdigit((unsigned char)text[1]))
        return text;
    int scale = 100;
    for (text++; isdigit((unsigned char)*text); text++, scale /= 10)
        *ret_ms += (*text - '0') * scale;
    return text;
}

/* In a URL, a '+' that was not encoded arrives as a space. */
static const char *take_zone(const char *text, Written *written) {
    const bool lost_plus = text[0] == ' ' && isdigit((unsigned char)text[1]);
    struct tm zone = {0};
    char copy[16];

    text += text[0] == ' ';
    written->has_zone = *text != '\0';
    if (!*text || strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0)
        return "";
    snprintf(copy, sizeof(copy), "%s%s", lost_plus ? "+" : "", text);
    const char *rest = strptime(copy, "%z", &zone);
    written->zone_seconds = zone.tm_gmtoff;
    return rest && !*rest ? "" : NULL;
}

static bool read_written(const char *text, Written *written) {
    struct tm *fields = &written->fields;
    struct tm date = {0};

    const char *rest = strptime(text, "%Y-%m-%d", &date);
    written->has_date = rest != NULL;
    if (rest) {
        *fields = date;
        if (date.tm_year < 70 || date.tm_year + 1900 > YEAR_MAX || timegm(&date) < 0 ||
            date.tm_mday != fields->tm_mday || !strchr("Tt ", *rest))
            return false;
        if (!*rest)
            return true;
    }
    rest = strptime(rest ? rest + 1 : text, "%H:%M", fields);
    if (rest && *rest == ':')
        rest = strptime(rest + 1, "%S", fields);
    return rest && take_zone(take_fraction(rest, &written->ms), written);
}

static int64_t time_of(const Written *written, const struct tm *day, int days_later) {
    struct tm fields = written->fields;

    fields.tm_year = day->tm_year;
    fields.tm_mon = day->tm_mon;
    fields.tm_mday = day->tm_mday + days_later;
    fields.tm_isdst = -1;
    return (written->has_zone ? timegm(&fields) - written->zone_seconds : mktime(&fields)) * INT64_C(1000) +
           written->ms;
}

int wall_time_parse(const char *text, int64_t now_ms, int64_t after_ms, int64_t *ret_ms, Error *error) {
    Written written = {0};
    struct tm day = {0};

    if (!read_written(text, &written))
        return error_set(
            error, EINVAL, "bad-value",
            "'%.100s' is not a time; write it like 14:30, '2026-12-31 14:30' or 2026-12-31T14:30:00Z", text);
    if (written.has_date) {
        *ret_ms = MAX(time_of(&written, &written.fields, 0), 1);
        return 0;
    }

    const time_t reference = (after_ms ?: now_ms) / 1000;
    const int direction = after_ms ? 1 : -1;
    tzset();
    localtime_r(&reference, &day);
    int days = -2 * direction;
    do
        *ret_ms = time_of(&written, &day, days += direction);
    while (after_ms ? *ret_ms <= after_ms : *ret_ms > now_ms);
    /* From 14:35 until 14:30 is more likely a slip than a wish for tomorrow. */
    if (*ret_ms > now_ms + HALF_A_DAY_MS)
        *ret_ms = time_of(&written, &day, days - 1);
    return 0;
}
