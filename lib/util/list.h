#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIST_SEPARATORS ", \t\r\n"

/* Lists that own their items. Zero is an empty list. Adding returns 0 or -ENOMEM. */
typedef struct StringList {
    char **items;
    size_t count;
} StringList;

void string_list_done(StringList *list);
int string_list_add(StringList *list, const char *item);
/* Adds the items of a text, parted by any of `separators`. Empty items are skipped. */
int string_list_split(StringList *list, const char *text, const char *separators);
int string_list_copy(const StringList *list, StringList *ret);
bool string_list_contains(const StringList *list, const char *item);
bool string_list_equal(const StringList *a, const StringList *b);

/* PIDs, TIDs or CPU numbers: sorted, each once. */
typedef struct IdList {
    uint32_t *items;
    size_t count;
} IdList;

void id_list_done(IdList *list);
int id_list_add(IdList *list, uint32_t id);
int id_list_copy(const IdList *list, IdList *ret);
bool id_list_contains(const IdList *list, uint32_t id);
bool id_list_equal(const IdList *a, const IdList *b);
