#include <string.h>

#include "client/cmd/command.h"
#include "client/link/request.h"

static int run(const Options *options, Error *error) {
    Connection connection;

    int r = options_expect_arguments(options, 1, 1, "a name for the mark", error);
    if (r == 0)
        r = connection_init(&connection, options, error);
    if (r < 0)
        return r;

    const char *profile = options->profile ? options->profile : PROFILE_DEFAULT;
    const char *name = options->arguments.items[0];
    if (!*name || strchr(name, '/'))
        return error_set(error, EINVAL, "usage",
                         "'%s' cannot name a mark: use letters, digits, '.', '-' and '_'", name);
    return option_given(options, OPTION_DELETE) ? mark_delete(&connection, profile, name, error)
                                                : mark_set(&connection, profile, name, error);
}

const Command command_mark = {
    .name = "mark",
    .usage = "[OPTION...] NAME",
    .summary = "Set a zero point for 'query --since NAME'",
    .details = "A mark resets nothing, so other readers see no change. Setting it again moves it.\n",
    .options = OPTION_BIT(OPTION_PROFILE) | OPTION_BIT(OPTION_DELETE) | OPTION_BIT(OPTION_SOCKET),
    .run = run,
};
