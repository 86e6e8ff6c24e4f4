#include "client/output/csv.h"

#include <string.h>

#include "lib/util/text.h"

void csv_add_field(Buffer *line, const char *field, bool is_number, const char *separator) {
    if (!*field || (is_number && !strpbrk(field, separator))) {
        buffer_add(line, field);
        return;
    }

    AUTO_FREE char *escaped = NULL;
    if (!is_number && !text_is_inert(field)) {
        escaped = text_inert(field);
        if (!escaped) {
            line->failed = true;
            return;
        }
        field = escaped;
    }

    /* A spreadsheet may split at commas and semicolons whatever the separator is. */
    const char first = field[strspn(field, " ")];
    const bool formula = !is_number && first && strchr("=+-@", first);
    const bool quoted =
        strpbrk(field, "\",;") || strpbrk(field, separator) || (formula && strchr(separator, '\''));

    if (quoted)
        buffer_add(line, "\"");
    if (formula)
        buffer_add(line, "'");
    for (const char *quote; (quote = strchr(field, '"')); field = quote + 1) {
        buffer_add_bytes(line, field, (size_t)(quote - field));
        buffer_add(line, "\"\"");
    }
    buffer_add(line, field);
    if (quoted)
        buffer_add(line, "\"");
}
