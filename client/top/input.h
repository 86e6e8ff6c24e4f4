#pragma once

#include "client/top/view.h"

/* What has to happen after a key, beyond drawing again. */
typedef enum Effect {
    EFFECT_NONE,
    EFFECT_DETAIL,  /* fetch the open row */
    EFFECT_RESTART, /* the last report is no base for the next */
    EFFECT_QUIT,
} Effect;

typedef struct Binding {
    int inputs[8];
    Effect (*act)(int input, const Data *data, View *view);
    const char *keys; /* as the help names them */
    const char *help;
} Binding;

/* It ends with a binding that has no `act`. */
extern const Binding bindings[];

/* `input` is what screen_wait() returned. */
Effect input_apply(int input, const Data *data, View *view);
/* Whether the list can have rows by this key. */
bool input_offers_key(Key key);
