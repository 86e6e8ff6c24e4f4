#pragma once

#include "lib/util/buffer.h"

#define NOT_COUNTED "<not counted>"

/* A figure as text. It is returned by value, so `format_count(n).text` can be an argument. */
typedef struct Figure {
    char text[32];
} Figure;

/* For people. NAN gives "-". */
Figure format_count(double value);  /* 0.02, 14.2, 9999, 10.7k, 124.5k, 1.3G */
Figure format_time(double ns);      /* 120ns, 10.7us, 1.3ms, 12.5s */
Figure format_bytes(double bytes);  /* 512B, 4.0KiB, 1.3GiB */
Figure format_span(double seconds); /* 0.25s, 12.5s, 3m 20s, 2h 14m, 3d 4h */
Figure format_share(double share);  /* 41%, 0.4%, <0.1%: 1 is the whole */
Figure format_ratio(double value);  /* 0.71 */
/* format_time() or format_count(). */
Figure format_amount(double value, bool is_time);
/* The same to four digits, for figures that are set side by side: 785.3ns, 3.012us, 20.00k. */
Figure format_precise(double value, bool is_time);
/* For scripts: whole numbers in full, others to nine digits. NAN gives "". */
Figure format_exact(double value);

/* The columns that inert text takes on a terminal. */
size_t text_columns(const char *text);
/* Adds a word, quoted if a shell would not take it as it is. */
void format_shell_word(Buffer *buffer, const char *word);
