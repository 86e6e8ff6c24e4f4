#include "client/top/page.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "client/output/format.h"
#include "client/output/output.h"
#include "lib/util/text.h"

#define CUT_MARK ".."
#define TEXT_MAX 4096

void page_done(Page *page) {
    for (size_t i = 0; i < page->n_spans; i++)
        free(page->spans[i].text);
    free(page->spans);
}

/* Adds as much of inert text as fits in `width`, and returns the columns that it took. Curses would spell
 * out what the locale cannot print, and push the columns apart. */
static size_t add_fitting(Buffer *buffer, const char *text, size_t width) {
    size_t used = 0;
    uint32_t character;

    for (size_t length; (length = utf8_decode(text, &character)) > 0; text += length) {
        const int known = character < 0x80 || locale_is_utf8() ? wcwidth((wchar_t)character) : -1;
        const size_t columns = known < 0 ? length : (size_t)known;
        if (used + columns > width)
            break;
        buffer_add_bytes(buffer, known < 0 ? "????" : text, length);
        used += columns;
    }
    return used;
}

size_t page_text_width(const char *text) {
    AUTO_FREE char *inert = text_inert(text);
    return inert ? text_columns(inert) : 0;
}

static void add_span(Page *page, Span span) {
    Span *spans = span.text ? reallocarray(page->spans, page->n_spans + 1, sizeof(*spans)) : NULL;
    if (!spans) {
        free(span.text);
        page->failed = true;
        return;
    }
    page->spans = spans;
    spans[page->n_spans++] = span;
}

static void add_text(Page *page, Style style, const char *text, size_t width) {
    CLEANUP(buffer_done) Buffer inert = {0};
    Buffer fitted = {0};

    text_add_inert(&inert, text);
    buffer_add(&fitted, "");
    const size_t used = add_fitting(&fitted, buffer_text(&inert), MIN(width, page->width - page->column));
    add_span(page, (Span){buffer_take(&fitted), style, page->line, page->column});
    page->column += used;
    page->failed |= inert.failed;
}

void page_add(Page *page, Style style, const char *format, ...) {
    char text[TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    add_text(page, style, text, SIZE_MAX);
}

static void pad_to(Page *page, Style style, size_t column) {
    if (column > page->column)
        page_add(page, style, "%*s", (int)(column - page->column), "");
}

/* Of text that is too long, the end may have `end_percent` of the room. A path is told by its end alone. */
static void add_padded(Page *page, Style style, size_t width, const char *text, size_t end_percent) {
    const size_t end = page->column + width;
    const size_t room = width - MIN(width, strlen(CUT_MARK));
    const size_t end_room = text[0] == '/' ? room : room * end_percent / 100;
    AUTO_FREE char *inert = text_inert(text);
    const char *rest = inert ? inert : "";
    uint32_t character;

    if (text_columns(rest) <= width)
        add_text(page, style, rest, width);
    else {
        add_text(page, style, rest, room - end_room);
        while (text_columns(rest) > end_room)
            rest += MAX(utf8_decode(rest, &character), 1);
        page_add(page, style, CUT_MARK "%s", end_room > 0 ? rest : "");
    }
    pad_to(page, style, end);
}

void page_add_left(Page *page, Style style, size_t width, const char *text) {
    add_padded(page, style, width, text, 0);
}

void page_add_ends(Page *page, Style style, size_t width, const char *text) {
    add_padded(page, style, width, text, 50);
}

void page_add_bar(Page *page, Style style, size_t width, double share) {
    static const char *const eighths[] = {"",       "\u258f", "\u258e", "\u258d", "\u258c",
                                          "\u258b", "\u258a", "\u2589", "\u2588"};
    CLEANUP(buffer_done) Buffer bar = {0};

    for (long left = share > 0 ? MAX(lround(fmin(share, 1) * (double)width * 8), 1) : 0; left > 0; left -= 8)
        buffer_add(&bar, locale_is_utf8() ? eighths[MIN(left, 8)] : left >= 4 ? "#" : ".");
    page_add_left(page, style, width, buffer_text(&bar));
}

void page_end_line(Page *page, Style style) {
    if (style != STYLE_PLAIN)
        pad_to(page, style, page->width);
    page->line++;
    page->column = 0;
}

void page_add_paragraph(Page *page, Style style, const char *format, ...) {
    char text[TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        if (word != text && page->column + 1 + page_text_width(word) > page->width) {
            page_end_line(page, STYLE_PLAIN);
            page_add(page, style, " ");
        }
        page_add(page, style, "%s%s", word == text ? "" : " ", word);
    }
    page_end_line(page, STYLE_PLAIN);
}

void page_paste(Page *page, const Page *from, size_t first, size_t height, size_t column) {
    for (const Span *span = from->spans; span < from->spans + from->n_spans; span++)
        if (span->line >= first && span->line - first < height)
            add_span(page, (Span){strdup(span->text), span->style, page->line + span->line - first,
                                  column + span->column});
    page->failed |= from->failed;
}
