#pragma once

#include "daemon/config/config.h"

/* The keys of the configuration. */

#define SETTINGS_COUNT 21

typedef enum SettingFlags {
    SETTING_PROFILE = 1 << 0,  /* of [Profile NAME], not of [Daemon] */
    SETTING_LIST = 1 << 1,     /* assignments add up, and an empty one starts over */
    SETTING_ANY_CASE = 1 << 2, /* its words are made lower case */
    SETTING_EMPTY = 1 << 3,    /* empty means none; without this it means the default */
    SETTING_NEGATES = 1 << 4,  /* a '!' turns round all the words after it */
} SettingFlags;

typedef struct SettingValue {
    const StringList *words;
    const char *text; /* the words, joined with commas */
    Config *config;
    ProfileSpec *spec;
} SettingValue;

typedef struct Setting {
    const char *name;
    const char *fallback;
    unsigned flags;
    int (*store)(const SettingValue *value, Error *error);
} Setting;

/* A section's keys are stored once each, in this order. */
extern const Setting settings[SETTINGS_COUNT];

/* Finds a key in any letter case. Fails with the nearest match. */
int setting_find(const char *name, const Setting **ret, Error *error);
/* `spec` is NULL for [Daemon]. */
int setting_store(const Setting *setting, const StringList *words, Config *config, ProfileSpec *spec,
                  Error *error);
/* Whether the words would do as the key's whole value. */
int setting_try(const Setting *setting, const StringList *words, Error *error);
