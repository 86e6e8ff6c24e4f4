#pragma once

#include "client/top/usage.h"
#include "lib/util/error.h"

typedef enum Field {
    FIELD_NAME,
    FIELD_ID,
    FIELD_CALLS,
    FIELD_ERRORS,
    FIELD_TOTAL,
    FIELD_MEAN,
    FIELD_SHARE,
    FIELD_IPC,
    FIELD_BYTES,
    FIELD_SWITCHES,
} Field;

/* `event` counts only for a total, a mean and a share; otherwise it is 0. */
typedef struct ColumnId {
    Field field;
    size_t event;
} ColumnId;

typedef enum Mode {
    MODE_LIST,
    MODE_FILTER, /* the list, while its filter is typed */
    MODE_DETAIL,
    MODE_HELP,
} Mode;

/* What the user has chosen to see. */
typedef struct View {
    Mode mode;
    Key key;
    size_t event; /* the one that is shown as the cost */
    ColumnId sort;
    bool reversed;
    bool totals; /* since the profile's start, rather than a second */
    bool paused;
    char filter[64];
    char *chosen;    /* the identity of the selected row; NULL is whichever comes first */
    size_t position; /* of that row */
    size_t first;    /* the first row on the screen */
    size_t scroll;   /* the first line of a detail or the help */
    size_t page_height;
} View;

/* All that is shown. What has not been fetched yet is NULL. */
typedef struct Data {
    Report *earlier;
    Report *later;
    Key key; /* that those two are by */
    UsageList usage;
    const Usage **shown; /* filtered and sorted */
    size_t n_shown;
    Report *syscalls; /* of the chosen row; if that is a syscall, with histograms */
    Report *callers;  /* of a chosen syscall */
    Error callers_error;
    Error failure;       /* of the last poll; its code is empty after a good one */
    uint64_t restart_ns; /* when the profile was last seen to have started again */
    bool private_daemon;
} Data;

/* The selected row, or NULL. */
static inline const Usage *data_chosen(const Data *data, const View *view) {
    return view->position < data->n_shown ? data->shown[view->position] : NULL;
}
