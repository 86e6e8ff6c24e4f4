#include "client/top/screen.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <term.h>

#include "lib/util/clock.h"

#define ESCAPE_DELAY_MS 50
#define OWN_COLOR (-1)
#define CONTROL_L 12

struct Screen {
    SCREEN *terminal;
    attr_t styles[STYLE_COUNT];
};

/* clang-format off */
static const struct {
    attr_t plain; /* without colour */
    attr_t colored;
    short foreground;
    short background;
} styles[STYLE_COUNT] = {
    [STYLE_PLAIN] =    {A_NORMAL,             A_NORMAL,  OWN_COLOR,    OWN_COLOR},
    [STYLE_TITLE] =    {A_BOLD,               A_BOLD,    OWN_COLOR,    OWN_COLOR},
    [STYLE_FAINT] =    {A_DIM,                A_DIM,     OWN_COLOR,    OWN_COLOR},
    [STYLE_HEADING] =  {A_UNDERLINE,          A_NORMAL,  COLOR_BLACK,  COLOR_GREEN},
    [STYLE_SORTED] =   {A_UNDERLINE | A_BOLD, A_NORMAL,  COLOR_BLACK,  COLOR_CYAN},
    [STYLE_SELECTED] = {A_REVERSE,            A_REVERSE, OWN_COLOR,    OWN_COLOR},
    [STYLE_BAR] =      {A_NORMAL,             A_NORMAL,  COLOR_CYAN,   OWN_COLOR},
    [STYLE_WARNING] =  {A_NORMAL,             A_NORMAL,  COLOR_YELLOW, OWN_COLOR},
    [STYLE_ALARM] =    {A_BOLD,               A_BOLD,    COLOR_RED,    OWN_COLOR},
};
/* clang-format on */

static const int inputs[][2] = {
    {KEY_UP, INPUT_UP},
    {KEY_DOWN, INPUT_DOWN},
    {KEY_LEFT, INPUT_LEFT},
    {KEY_RIGHT, INPUT_RIGHT},
    {KEY_PPAGE, INPUT_PAGE_UP},
    {KEY_NPAGE, INPUT_PAGE_DOWN},
    {KEY_HOME, INPUT_HOME},
    {KEY_END, INPUT_END},
    {KEY_F(1), INPUT_HELP},
    {KEY_ENTER, INPUT_ENTER},
    {KEY_BACKSPACE, INPUT_BACKSPACE},
    {'\b', INPUT_BACKSPACE},
};

static volatile sig_atomic_t stop_asked;

static int unfit_terminal(Error *error) {
    const char *term = getenv("TERM");
    return error_set(
        error, ENOTTY, "usage",
        "top cannot draw on a terminal of the type '%s'. Set TERM, or use 'pmusys query -I 1000'.",
        term ? term : "");
}

int screen_check(Error *error) {
    int cause;

    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(error, ENOTTY, "usage",
                         "top needs a terminal. For a file or a pipe, use 'pmusys query -I 1000'.");
    if (setupterm(NULL, STDOUT_FILENO, &cause) != OK)
        return unfit_terminal(error);

    const bool can_move = tigetstr("cup");
    del_curterm(cur_term);
    return can_move ? 0 : unfit_terminal(error);
}

static void choose_styles(Screen *screen) {
    const char *no_color = getenv("NO_COLOR");
    const bool color =
        !(no_color && *no_color) && has_colors() && start_color() == OK && use_default_colors() == OK;

    for (Style style = 0; style < STYLE_COUNT; style++) {
        const short pair = (short)(style + 1);
        screen->styles[style] = styles[style].plain;
        if (color && init_pair(pair, styles[style].foreground, styles[style].background) == OK)
            screen->styles[style] = styles[style].colored | COLOR_PAIR(pair);
    }
}

int screen_open(Screen **ret, Error *error) {
    AUTO_FREE Screen *screen = calloc(1, sizeof(*screen));
    if (!screen)
        return error_no_memory(error);

    /* An exported LINES or COLUMNS would pin the size, whatever happens to the window. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    screen->terminal = newterm(NULL, stdout, stdin);
    if (!screen->terminal)
        return unfit_terminal(error);

    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    choose_styles(screen);
    *ret = TAKE_PTR(screen);
    return 0;
}

void screen_close(Screen *screen) {
    endwin();
    delscreen(screen->terminal);
    free(screen);
}

size_t screen_width(UNUSED const Screen *screen) {
    return (size_t)MAX(getmaxx(stdscr), 1);
}

size_t screen_height(UNUSED const Screen *screen) {
    return (size_t)MAX(getmaxy(stdscr), 1);
}

void screen_show(const Screen *screen, const Page *page) {
    erase();
    for (const Span *span = page->spans; span < page->spans + page->n_spans; span++) {
        attrset(screen->styles[span->style]);
        mvaddstr((int)span->line, (int)span->column, span->text);
    }
    refresh();
}

static void ask_to_stop(UNUSED int signal) {
    stop_asked = 1;
}

/* Outside this wait, ncurses's own handlers restore the terminal and exit at once. That ends top even
 * while a daemon keeps it waiting. Returns false when the terminal has gone. */
static bool wait_for_input(uint64_t timeout_ns) {
    const struct sigaction stop = {.sa_handler = ask_to_stop};
    const struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND),
                                     (long)(timeout_ns % NS_PER_SECOND)};
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    struct sigaction saved[2];

    sigaction(SIGINT, &stop, &saved[0]);
    sigaction(SIGTERM, &stop, &saved[1]);
    if (!stop_asked)
        ppoll(&input, 1, &timeout, NULL);
    sigaction(SIGINT, &saved[0], NULL);
    sigaction(SIGTERM, &saved[1], NULL);
    return !(input.revents & (POLLHUP | POLLERR | POLLNVAL));
}

int screen_wait(UNUSED const Screen *screen, uint64_t timeout_ns) {
    int key = getch();
    if (key == ERR) {
        if (!wait_for_input(timeout_ns) || stop_asked)
            return INPUT_STOP;
        key = getch();
    }

    if (key == CONTROL_L)
        clearok(curscr, TRUE);
    for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
        if (inputs[i][0] == key)
            return inputs[i][1];
    return key == ERR || key >= KEY_MIN ? INPUT_NONE : key;
}
