#include "lib/util/list.h"

#include <string.h>

#include "lib/util/macros.h"

void string_list_done(StringList *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (StringList){0};
}

static int string_list_add_bytes(StringList *list, const char *item, size_t length) {
    char **items = reallocarray(list->items, list->count + 1, sizeof(*items));
    if (!items)
        return -ENOMEM;
    list->items = items;

    items[list->count] = strndup(item, length);
    if (!items[list->count])
        return -ENOMEM;
    list->count++;
    return 0;
}

int string_list_add(StringList *list, const char *item) {
    return string_list_add_bytes(list, item, strlen(item));
}

int string_list_split(StringList *list, const char *text, const char *separators) {
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        const size_t length = strcspn(text, separators);
        const int r = string_list_add_bytes(list, text, length);
        if (r < 0)
            return r;
        text += length;
    }
    return 0;
}

int string_list_copy(const StringList *list, StringList *ret) {
    StringList copy = {0};
    for (size_t i = 0; i < list->count; i++) {
        const int r = string_list_add(&copy, list->items[i]);
        if (r < 0) {
            string_list_done(&copy);
            return r;
        }
    }
    *ret = copy;
    return 0;
}

bool string_list_contains(const StringList *list, const char *item) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], item) == 0)
            return true;
    return false;
}

bool string_list_equal(const StringList *a, const StringList *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return true;
}

void id_list_done(IdList *list) {
    free(list->items);
    *list = (IdList){0};
}

/* The index of the first item that is not below `id`. */
static size_t id_list_position(const IdList *list, uint32_t id) {
    size_t low = 0;
    size_t high = list->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (list->items[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int id_list_add(IdList *list, uint32_t id) {
    const size_t position = id_list_position(list, id);
    if (position < list->count && list->items[position] == id)
        return 0;

    uint32_t *items = reallocarray(list->items, list->count + 1, sizeof(*items));
    if (!items)
        return -ENOMEM;
    memmove(items + position + 1, items + position, (list->count - position) * sizeof(*items));
    items[position] = id;
    list->items = items;
    list->count++;
    return 0;
}

int id_list_copy(const IdList *list, IdList *ret) {
    IdList copy = {.count = list->count};
    if (list->count > 0) {
        copy.items = calloc(list->count, sizeof(*copy.items));
        if (!copy.items)
            return -ENOMEM;
        memcpy(copy.items, list->items, list->count * sizeof(*copy.items));
    }
    *ret = copy;
    return 0;
}

bool id_list_contains(const IdList *list, uint32_t id) {
    const size_t position = id_list_position(list, id);
    return position < list->count && list->items[position] == id;
}

bool id_list_equal(const IdList *a, const IdList *b) {
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof(*a->items)) == 0);
}
