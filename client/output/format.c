#include "client/output/format.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "lib/util/text.h"

PRINTF_LIKE(1, 2) static Figure figure(const char *format, ...) {
    Figure result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof(result.text), format, arguments);
    va_end(arguments);
    return result;
}

/* As "%.*f%s", for a value that is small. A trace writes millions, and printf took a third of its time. */
static Figure fixed(double value, int decimals, const char *unit) {
    static const double scales[] = {1, 10, 100, 1000};
    char digits[24];
    char *start = digits + sizeof(digits);
    Figure result;

    *--start = '\0';
    uint64_t rest = (uint64_t)llround(fabs(value) * scales[decimals]);
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place > 0 && place == decimals)
            *--start = '.';
        *--start = (char)('0' + rest % 10);
    }
    if (value < 0)
        *--start = '-';
    stpcpy(stpcpy(result.text, start), unit);
    return result;
}

/* `value` is in units[0]. Picks the unit in which it rounds to less than 1000. */
static Figure scaled(double value, double step, const char *const *units, size_t n_units) {
    size_t unit = 0;
    for (; fabs(value) >= 999.95 && unit + 1 < n_units; unit++)
        value /= step;
    return fabs(value) < 1e9 ? fixed(value, 1, units[unit]) : figure("%.1e%s", value, units[unit]);
}

/* Below 1000: as many decimals as three digits need, and none for a whole number. */
static Figure small(double value, const char *unit) {
    const double size = fabs(value);
    if (size > 0 && size < 0.0005)
        return figure("%s0.001%s", value < 0 ? ">-" : "<", unit);
    if (value == round(value) || size >= 99.95)
        return fixed(value, 0, unit);
    return fixed(value, 1 + (size < 9.995) + (size < 0.0995), unit);
}

Figure format_count(double value) {
    static const char *const units[] = {"k", "M", "G", "T", "P", "E"};

    if (isnan(value))
        return figure("-");
    return fabs(value) < 9999.5 ? small(value, "") : scaled(value / 1e3, 1e3, units, ARRAY_SIZE(units));
}

Figure format_time(double ns) {
    static const char *const units[] = {"us", "ms", "s"};

    if (isnan(ns))
        return figure("-");
    if (fabs(ns) >= 1e12)
        return format_span(ns / 1e9);
    if (fabs(ns) < 999.5)
        return small(fabs(ns) < 10 ? ns : round(ns), "ns");
    return scaled(ns / 1e3, 1e3, units, ARRAY_SIZE(units));
}

Figure format_bytes(double bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

    if (isnan(bytes))
        return figure("-");
    return fabs(bytes) < 1023.5 ? figure("%.0fB", bytes)
                                : scaled(bytes / 1024, 1024, units, ARRAY_SIZE(units));
}

Figure format_span(double seconds) {
    static const struct {
        double size;
        double part;
        char unit;
        char part_unit;
    } units[] = {{86400, 3600, 'd', 'h'}, {3600, 60, 'h', 'm'}, {60, 1, 'm', 's'}};

    if (isnan(seconds))
        return figure("-");
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (seconds >= units[i].size)
            return figure("%.6g%c %.0f%c", floor(seconds / units[i].size), units[i].unit,
                          floor(fmod(seconds, units[i].size) / units[i].part), units[i].part_unit);
    return figure("%.*fs", 1 + (seconds < 9.995) + (seconds < 0.0995), seconds);
}

Figure format_share(double share) {
    const double percent = share * 100;

    if (!isfinite(share))
        return figure("-");
    if (percent == 0)
        return figure("0%%");
    if (fabs(percent) < 0.05)
        return figure("<0.1%%");
    /* 100% is kept for the whole. */
    if (percent >= 99.5 && percent < 100)
        return figure("%.1f%%", MIN(percent, 99.9));
    return figure("%.*f%%", fabs(percent) < 9.95, percent);
}

Figure format_ratio(double value) {
    return isfinite(value) ? figure("%.2f", value) : figure("-");
}

Figure format_amount(double value, bool is_time) {
    return is_time ? format_time(value) : format_count(value);
}

Figure format_precise(double value, bool is_time) {
    static const char *const times[] = {"ns", "us", "ms", "s"};
    static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E"};
    const size_t n_units = is_time ? ARRAY_SIZE(times) : ARRAY_SIZE(counts);
    size_t unit = 0;

    if (isnan(value))
        return figure("-");
    if (value == round(value) && fabs(value) < (is_time ? 1e3 : 1e4))
        return fixed(value, 0, is_time ? times[0] : "");
    for (; fabs(value) >= (is_time || unit > 0 ? 999.95 : 9999.5) && unit + 1 < n_units; unit++)
        value /= 1e3;
    return figure(fabs(value) < 999.95 ? "%#.4g%s" : "%.4g%s", value, (is_time ? times : counts)[unit]);
}

Figure format_exact(double value) {
    if (!isfinite(value))
        return (Figure){0};
    return figure(value == round(value) && fabs(value) < 1e20 ? "%.0f" : "%.9g", value + 0.0);
}

size_t text_columns(const char *text) {
    size_t columns = 0;

    while (*text) {
        if (isascii(*text)) {
            columns++;
            text++;
            continue;
        }
        uint32_t character = 0;
        const size_t length = MAX(utf8_decode(text, &character), 1);
        const int width = wcwidth((wchar_t)character);
        /* What the locale does not know is measured by its bytes, which is never too little. */
        columns += width < 0 ? length : (size_t)width;
        text += length;
    }
    return columns;
}

void format_shell_word(Buffer *buffer, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";

    if (*word && word[strspn(word, plain)] == '\0') {
        buffer_add(buffer, word);
        return;
    }

    /* Messages show control characters as \xNN, which a shell reads back only inside $'...'. */
    const bool escaped = !text_is_inert(word);
    buffer_add(buffer, escaped ? "$'" : "'");
    for (const unsigned char *c = (const unsigned char *)word; *c; c++) {
        if (escaped && (*c < ' ' || *c > '~' || *c == '\\' || *c == '\''))
            buffer_printf(buffer, "\\x%02x", *c);
        else if (*c == '\'')
            buffer_add(buffer, "'\\''");
        else
            buffer_add_bytes(buffer, (const char *)c, 1);
    }
    buffer_add(buffer, "'");
}
