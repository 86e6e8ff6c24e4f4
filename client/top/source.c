#include "client/top/source.h"

#include "client/link/private-daemon.h"
#include "client/link/request.h"

int source_open(Source *source, const Options *options, Error *error) {
    int r = connection_init_or_start(&source->connection, options, error);
    if (r < 0)
        return r;

    if (source->connection.private_pid == 0) {
        source->profile = options->profile ? options->profile : PROFILE_DEFAULT;
        source->filters = *options;
        return 0;
    }
    if (options->profile)
        return error_set(error, ENOENT, "no-daemon",
                         "--profile needs a running pmusysd. Start it with 'sudo systemctl start pmusysd'.");

    /* It may be left on for hours. */
    Options sampled = *options;
    sampled.measure = "auto";
    r = own_profile_create(&source->own, &source->connection, &sampled, KEY_BIT(KEY_THREAD), 0, error);
    source->profile = source->own.name;
    return r;
}

void source_done(Source *source) {
    own_profile_done(&source->own);
    connection_done(&source->connection);
}

static void add_filters(Buffer *path, Options filters, const Question *question) {
    const ReportRow *row = question->within;
    char *text = NULL;
    uint32_t id = 0;
    const StringList one_text = {&text, 1};
    const IdList one_id = {&id, 1};

    switch (row ? question->within_key : KEY_COUNT) {
    case KEY_SYSCALL:
        text = (char *)row_syscall(row);
        filters.arguments = one_text;
        break;
    case KEY_COMM:
        text = (char *)row->keys[KEY_COMM].text;
        filters.comms = one_text;
        break;
    case KEY_CGROUP:
        text = (char *)row->keys[KEY_CGROUP].text;
        filters.cgroups = one_text;
        filters.units = filters.containers = (StringList){0};
        break;
    case KEY_CONTAINER:
        text = (char *)row->keys[KEY_CONTAINER].text;
        filters.containers = one_text;
        filters.units = filters.cgroups = (StringList){0};
        break;
    case KEY_PROCESS:
        id = (uint32_t)row->keys[KEY_PROCESS].number;
        filters.pids = one_id;
        break;
    case KEY_THREAD:
        id = (uint32_t)row->keys[KEY_THREAD].number;
        filters.tids = one_id;
        break;
    default:
        break;
    }
    path_add_filters(path, &filters);
}

int source_fetch(const Source *source, const Question *question, Report **ret, Error *error) {
    CLEANUP(buffer_done) Buffer path = {0};
    const Options rows = {
        .given = (question->histograms ? OPTION_BIT(OPTION_HIST) : 0) |
                 (question->stacks ? OPTION_BIT(OPTION_STACKS) : 0),
        .by = {.items = {question->by}, .count = 1},
        .sort = question->sort,
        .limit = question->limit,
    };

    path_of_profile(&path, source->profile);
    buffer_add(&path, "/report");
    add_filters(&path, source->filters, question);
    path_add_rows(&path, &rows);
    return report_fetch(&source->connection, &path, ret, error);
}
