#pragma once

#include <stdint.h>

#include "lib/util/error.h"

/* What rows can be told apart by. */
typedef enum Key {
    KEY_SYSCALL,
    KEY_THREAD,
    KEY_PROCESS,
    KEY_COMM,
    KEY_CGROUP,
    KEY_CPU,
    KEY_RESULT,
    KEY_OP,
    KEY_FDTYPE,
    KEY_COUNT,
} Key;

typedef uint32_t KeyMask;
#define KEY_BIT(key) ((KeyMask)1 << (key))

/* Keys in the order that they were given, each once. */
typedef struct KeyList {
    Key items[KEY_COUNT];
    size_t count;
} KeyList;

const char *key_name(Key key);
/* Adds "thread,syscall" to the list. Fails with "unknown-key" and the nearest match. */
int key_list_parse(const char *text, KeyList *list, Error *error);
KeyMask key_list_mask(const KeyList *list);
