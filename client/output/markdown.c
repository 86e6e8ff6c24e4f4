#include "client/output/markdown.h"

#include <string.h>

#include "lib/util/text.h"

/* What a figure or a title may hold. */
#define MARKUP "*~<>"

void markdown_add_code(Buffer *buffer, const char *text) {
    AUTO_FREE char *inert = text_inert(text);

    buffer->failed |= !inert;
    if (!inert || !*inert)
        return;
    /* Parsers disagree on a backslash before a bar, and a backtick has no escape. */
    buffer_add(buffer, "`");
    for (const char *c = inert; *c; c++)
        buffer_printf(buffer, strchr("`|", *c) ? "\\x%02x" : "%c", *c);
    buffer_add(buffer, "`");
}

void markdown_add_cell(Buffer *buffer, const char *text, bool is_code, bool is_last) {
    buffer_add(buffer, "| ");
    if (is_code)
        markdown_add_code(buffer, text);
    else
        text_add_escaped(buffer, text, MARKUP);
    const bool is_padded = text_has_suffix(buffer_text(buffer), " ");
    buffer_printf(buffer, "%s%s", is_padded ? "" : " ", is_last ? "|\n" : "");
}
