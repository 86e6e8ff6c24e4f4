#pragma once

#include "lib/util/buffer.h"

/* What is to be on the screen, as styled lines. Nothing that fills a page knows of the terminal. */

typedef enum Style {
    STYLE_PLAIN,
    STYLE_TITLE,
    STYLE_FAINT,
    STYLE_HEADING,
    STYLE_SORTED,
    STYLE_SELECTED,
    STYLE_BAR,
    STYLE_WARNING,
    STYLE_ALARM,
    STYLE_COUNT,
} Style;

typedef struct Span {
    char *text; /* inert, and printable in this locale */
    Style style;
    size_t line;
    size_t column;
} Span;

/* Zero but for `width` is an empty page. Running out of memory sets `failed`. */
typedef struct Page {
    size_t width;
    Span *spans;
    size_t n_spans;
    size_t line; /* where the next text goes */
    size_t column;
    bool failed;
} Page;

void page_done(Page *page);

/* Adds to the present line, as far as it fits. */
PRINTF_LIKE(3, 4) void page_add(Page *page, Style style, const char *format, ...);
/* Text that takes just `width` columns: padded on its right, or cut short. */
void page_add_left(Page *page, Style style, size_t width, const char *text);
/* The same, cut short in the middle. */
void page_add_ends(Page *page, Style style, size_t width, const char *text);
/* `share` of `width` columns is filled. */
void page_add_bar(Page *page, Style style, size_t width, double share);
/* Fills the rest of the line with `style`, and starts the next. */
void page_end_line(Page *page, Style style);
/* Whole lines, wrapped at spaces. */
PRINTF_LIKE(3, 4) void page_add_paragraph(Page *page, Style style, const char *format, ...);
/* Copies at most `height` lines of another page, from its line `first`, with `column` as their margin. */
void page_paste(Page *page, const Page *from, size_t first, size_t height, size_t column);

/* The columns that any text takes on a page. */
size_t page_text_width(const char *text);
