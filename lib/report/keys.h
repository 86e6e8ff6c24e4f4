#pragma once

/* The keys by which rows are split, as in --by. The daemon and the client know them from one table. */

#include <stdbool.h>
#include <stdint.h>

#include "bpf/shared/row.h"
#include "lib/util/error.h"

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
    KEY_CONTAINER, /* a label on cgroups, so in a RowKey it has their place */
    KEY_COUNT,
} Key;

typedef uint32_t KeyMask;
#define KEY_BIT(key) ((KeyMask)1 << (key))

typedef enum KeyTrait {
    KEY_IS_NUMBER = 1 << 0,    /* its value is a number, not a text */
    KEY_IS_CALLER = 1 << 1,    /* it says who made the call or where, so regions and timeslices have it too */
    KEY_IS_PRIVATE = 1 << 2,   /* a reader over TCP may not see it */
    KEY_IS_TASK_ID = 1 << 3,   /* it differs between two runs, and between PID namespaces */
    KEY_IS_OPERATION = 1 << 4, /* it applies only to calls that select an operation */
    KEY_IS_DESCRIPTOR = 1 << 5, /* likewise, to calls on a descriptor. The probe reads kernel memory for it */
} KeyTrait;

typedef struct KeyText {
    char text[32];
} KeyText;

/* `text` is NULL and `number` NAN where there is none. */
typedef struct KeyValue {
    const char *text;
    double number;
} KeyValue;

typedef struct KeyInfo {
    const char *name;
    const char *synonym; /* what people try for it */
    const char *member;  /* in JSON and CSV */
    const char *title;   /* in tables */
    unsigned traits;
    KeyMask shows;   /* keys whose values stand beside it in a row */
    KeyMask implies; /* keys that a profile records along with it */
    RowKey bits;     /* where the probe puts it */
    /* NULL where the daemon has to look the value up. `syscall` is the name of the row's call. */
    KeyValue (*format)(const RowKey *key, const char *syscall, KeyText *storage);
} KeyInfo;

extern const KeyInfo key_table[KEY_COUNT];

#define FOR_EACH_KEY(key, mask)                   \
    for (Key key = 0; (key) < KEY_COUNT; (key)++) \
        if ((mask)&KEY_BIT(key))

static inline const char *key_name(Key key) {
    return key_table[key].name;
}

static inline bool key_is_number(Key key) {
    return key_table[key].traits & KEY_IS_NUMBER;
}

KeyMask keys_with(KeyTrait trait);
/* These add the keys that each shows, or implies. */
KeyMask keys_shown(KeyMask keys);
KeyMask keys_recorded(KeyMask keys);
RowKey keys_bits(KeyMask keys);

/* Keys in the order that they were given, each once. */
typedef struct KeyList {
    Key items[KEY_COUNT];
    size_t count;
} KeyList;

void key_list_add(KeyList *list, Key key);
/* Adds "thread,syscall" to the list. Fails with "unknown-key" and the nearest match. */
int key_list_parse(const char *text, KeyList *list, Error *error);
KeyMask key_list_mask(const KeyList *list);

/* "ok", "interrupted" or the errno's name. */
const char *result_name(unsigned result, KeyText *storage);
