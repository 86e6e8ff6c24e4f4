#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/buffer.h"

/* The length of the UTF-8 character that `text` starts with. 0 at the end of the text, and for a stray
 * byte, an overlong form, a surrogate or a value beyond U+10FFFF. */
size_t utf8_decode(const char *text, uint32_t *ret_character);
bool utf8_is_valid(const char *text);

/* Command names, paths and cgroup names are chosen by whoever is being measured. These make such text
 * inert on a terminal: C0 controls (newline and tab too), DEL and bytes that are not UTF-8 become \xNN;
 * C1 controls, line separators and the marks that reorder or hide text become \uNNNN. A backslash stays
 * as it is, so doing it twice changes nothing. */
void text_add_inert(Buffer *buffer, const char *text);
/* The same as a new string; NULL when out of memory. */
char *text_inert(const char *text);
/* Inert, and with a backslash before each of the ASCII characters in `marked`. */
void text_add_escaped(Buffer *buffer, const char *text, const char *marked);
/* Inert and in double quotes, with \" and \\ as in C, so that no two texts look the same. */
void text_add_quoted(Buffer *buffer, const char *text);
bool text_is_inert(const char *text);
/* True of everything beyond U+FFFF. */
bool character_is_inert(uint32_t character);

/* Cuts white space off the end, in place, and returns the first character that is not white space. */
char *text_trim(char *text);
/* What follows the prefix, or NULL when the text does not start with it. */
const char *text_after_prefix(const char *text, const char *prefix);
bool text_has_suffix(const char *text, const char *suffix);
