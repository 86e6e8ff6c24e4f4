#pragma once

#include "client/view/context.h"
#include "client/view/stacks.h"

/* Shows one report, or one for each interval, in the output's format. */
typedef struct View {
    const Options *options;
    Output *output;
    Heading heading;
    StringList said; /* what need not be said again in the next interval */
    size_t n_shown;
    StackFiles files;
} View;

/* Refuses options that cannot be shown together. */
int view_check_options(const Options *options, Error *error);
int view_show(View *view, const Report *report, Error *error);
/* The same for the daemon's reply, which as JSON is passed on unread. */
int view_show_reply(View *view, const Buffer *reply, Error *error);
void view_done(View *view);
