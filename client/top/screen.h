#pragma once

#include "client/top/page.h"
#include "lib/util/error.h"

/* The terminal. Only screen.c sees ncurses. */
typedef struct Screen Screen;

/* What screen_wait() returns besides printable ASCII. */
enum {
    INPUT_NONE = 0, /* time passed, or the size changed */
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_ESCAPE = 27,
    INPUT_BACKSPACE = 127,
    INPUT_UP = 256,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_HELP,
    INPUT_STOP, /* Ctrl-C, SIGTERM, or the terminal has gone */
};

/* Fails with "usage" unless standard input and output are a terminal that can move its cursor. */
int screen_check(Error *error);
int screen_open(Screen **ret, Error *error);
/* Leaves the terminal as it was. */
void screen_close(Screen *screen);
DEFINE_CLEANUP(Screen, screen_close)

size_t screen_width(const Screen *screen);
size_t screen_height(const Screen *screen);
void screen_show(const Screen *screen, const Page *page);
/* Bytes of UTF-8 come one at a time. */
int screen_wait(const Screen *screen, uint64_t timeout_ns);
