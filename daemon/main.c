#include <malloc.h>
#include <string.h>

#include "daemon/config/load.h"
#include "daemon/doctor/inspect.h"
#include "daemon/log.h"
#include "daemon/manager.h"
#include "daemon/reload.h"
#include "lib/util/exit-status.h"
#include "lib/util/standard-fds.h"

static int check_config(const Arguments *arguments, Error *error) {
    CLEANUP(config_freep) Config *config = NULL;

    const int r = config_load(arguments->config_path, &arguments->overrides, &config, error);
    if (r < 0)
        return r;
    if (arguments->action == ACTION_PRINT_CONFIG)
        fputs(config->text, stdout);
    else
        printf("The configuration is valid, with %zu profile%s.\n", config->n_profiles,
               config->n_profiles == 1 ? "" : "s");
    return 0;
}

static int run(int argc, char **argv, Error *error) {
    CLEANUP(arguments_done) Arguments arguments = {0};

    int r = arguments_parse(argc, argv, &arguments, error);
    log_open(arguments.private_fd >= 0 ? LOG_ERR : LOG_INFO);
    if (r < 0)
        return r;

    switch (arguments.action) {
    case ACTION_SERVE:
        return manager_run(&arguments, error);
    case ACTION_CHECK:
    case ACTION_PRINT_CONFIG:
        r = check_config(&arguments, error);
        break;
    case ACTION_RELOAD:
        return reload_request(arguments.reloaded, error);
    case ACTION_HELP:
        fputs(arguments_help, stdout);
        break;
    case ACTION_VERSION:
        puts("pmusysd " PMUSYS_VERSION);
        break;
    }
    if (r >= 0 && fflush(stdout) != 0)
        return error_set(error, errno, "no-output", "cannot write to standard output: %s", strerror(errno));
    return r;
}

int main(int argc, char **argv) {
    Error error = {0};

    mallopt(M_ARENA_MAX, 1); /* threads seldom run at once, and each arena keeps memory */
    const int r = standard_fds_reserve(&error);
    if (r == 0 && argc > 1 && strcmp(argv[1], "--inspect") == 0)
        return inspect_main(argv + 2);
    if (r == 0 && run(argc, argv, &error) >= 0)
        return EXIT_SUCCESS;
    log_text(LOG_ERR, error.message);
    return exit_status_for_code(error.code);
}
