#include "daemon/manager.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "daemon/config/load.h"
#include "daemon/http/server.h"
#include "daemon/log.h"
#include "daemon/reload.h"
#include "daemon/socket-file.h"
#include "daemon/timer.h"
#include "lib/util/exit-status.h"
#include "lib/util/paths.h"

typedef struct Manager {
    const Arguments *arguments;
    Config *config; /* NULL in a private daemon */
    sd_event *loop;
    ProfileSet *profiles;
    History history;
    Server *server;

    /* The listening sockets are inherited, or else there is one of its own. */
    int first_inherited;
    int n_inherited;
    const char *socket_path;
    SocketFile socket_file;
} Manager;

static void manager_done(Manager *manager) {
    socket_file_remove(&manager->socket_file);
    server_freep(&manager->server);
    profile_set_freep(&manager->profiles);
    history_done(&manager->history);
    sd_event_unref(manager->loop);
    config_freep(&manager->config);
}

static int load_config(const Manager *manager, Config **ret, Error *error) {
    return config_load(manager->arguments->config_path, &manager->arguments->overrides, ret, error);
}

/* The unit's StateDirectory= gives the variable. */
static const char *state_directory(const Config *config) {
    return config->state_directory ?: getenv("STATE_DIRECTORY") ?: "";
}

/* The profiles come last: they are the one step that cannot be undone without losing totals. */
static int try_config(Manager *manager, const Config *config, Error *error) {
    int r = server_try_listen(manager->server, &config->listen, error);
    if (r >= 0)
        r = socket_file_set_group(&manager->socket_file, config->group, error);
    if (r < 0)
        return r;

    r = profile_set_configure(manager->profiles, config->profiles, config->n_profiles,
                              config->overhead_budget, error);
    /* Such as a CPU that does not exist. */
    if (r < 0 && exit_status_for_code(error->code) == EX_USAGE)
        return error_set(error, -r, "bad-config", "%s", error->message);
    if (r < 0)
        return r;

    server_configure(manager->server, config);
    history_configure(&manager->history, manager->loop, manager->profiles, state_directory(config),
                      config->history_size);
    if (config->group == GID_NONE && *config->group_name)
        log_info("there is no group '%s', so only root is served", config->group_name);
    return 0;
}

static int reload(Manager *manager, Error *error) {
    CLEANUP(config_freep) Config *config = NULL;
    Error second;

    int r = load_config(manager, &config, error);
    if (r < 0)
        return r;
    r = try_config(manager, config, error);
    if (r < 0) {
        if (server_undo_listen(manager->server, &second) < 0 ||
            socket_file_set_group(&manager->socket_file, manager->config->group, &second) < 0)
            log_text(LOG_ERR, second.message);
        return r;
    }

    config_free(manager->config);
    manager->config = TAKE_PTR(config);
    return 0;
}

static void announce_ready(const Manager *manager, const char *event) {
    CLEANUP(buffer_done) Buffer names = {0};

    for (size_t i = 0; i < manager->config->n_profiles; i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", manager->config->profiles[i].name);
    log_info("%s; profiles: %s", event, buffer_text(&names));
    sd_notifyf(0, "READY=1\nSTATUS=Measuring: %s", buffer_text(&names));
}

static int on_reload(UNUSED sd_event_source *source, const struct signalfd_siginfo *info, void *userdata) {
    Manager *manager = userdata;
    Error error;

    if (!manager->config)
        return 0;

    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, now_usec());
    const int r = reload(manager, &error);
    server_note_reload(manager->server, r < 0 ? &error : NULL);
    if (r < 0) {
        log_error("reload failed, and the old configuration keeps running: %s", error.message);
        sd_notify(0, "READY=1\nSTATUS=Measuring with the old configuration: the last reload failed");
    } else {
        announce_ready(manager, "reloaded the configuration");
    }
    reload_answer(info, r >= 0);
    return 0;
}

static int on_stop(sd_event_source *source, const struct signalfd_siginfo *info, UNUSED void *userdata) {
    log_info("stopping on SIG%s", sigabbrev_np((int)info->ssi_signo));
    sd_notify(0, "STOPPING=1");
    return sd_event_exit(sd_event_source_get_event(source), 0);
}

static int make_loop(Manager *manager, Error *error) {
    static const struct {
        int number;
        sd_event_signal_handler_t handler;
    } handlers[] = {{SIGHUP, on_reload}, {SIGINT, on_stop}, {SIGTERM, on_stop}};
    sigset_t blocked;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&blocked);
    for (size_t i = 0; i < ARRAY_SIZE(handlers); i++)
        sigaddset(&blocked, handlers[i].number);
    sigprocmask(SIG_BLOCK, &blocked, NULL);

    int r = sd_event_new(&manager->loop);
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(handlers); i++)
        r = sd_event_add_signal(manager->loop, NULL, handlers[i].number, handlers[i].handler, manager);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot make the event loop: %s", strerror(-r));
    return 0;
}

/* Before the probe is loaded: a second one would disturb the figures of the daemon that is running. */
static int find_sockets(Manager *manager, Error *error) {
    const Arguments *arguments = manager->arguments;

    if (arguments->private_fd >= 0) {
        manager->first_inherited = arguments->private_fd;
        manager->n_inherited = 1;
    } else {
        const int n_passed = sd_listen_fds(true);
        manager->first_inherited = SD_LISTEN_FDS_START;
        manager->n_inherited = MAX(n_passed, 0);
        manager->socket_path = arguments->socket_path;
    }

    bool has_unix = false;
    for (int fd = manager->first_inherited; fd - manager->first_inherited < manager->n_inherited; fd++) {
        const bool is_unix = sd_is_socket(fd, AF_UNIX, SOCK_STREAM, true) > 0;
        if (!is_unix && sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, true, 0) <= 0)
            return error_set(error, EBADF, "usage",
                             "inherited descriptor %d is not a listening stream socket", fd);
        has_unix |= is_unix;
        if (manager->socket_path && sd_is_socket_unix(fd, SOCK_STREAM, true, manager->socket_path, 0) > 0)
            manager->socket_path = NULL;
    }

    if (!has_unix && !manager->socket_path && arguments->private_fd < 0)
        manager->socket_path = DEFAULT_SOCKET_PATH;
    return manager->socket_path ? socket_file_check_free(manager->socket_path, error) : 0;
}

static int open_sockets(Manager *manager, Error *error) {
    for (int i = 0; i < manager->n_inherited; i++) {
        const int r = server_add_socket(manager->server, manager->first_inherited + i, error);
        if (r < 0)
            return r;
    }
    if (!manager->socket_path)
        return 0;

    const int fd =
        socket_file_create(manager->socket_path, manager->config->group, &manager->socket_file, error);
    if (fd < 0)
        return fd;
    log_info("serving on %s", manager->socket_path);
    return server_add_socket(manager->server, fd, error);
}

/* Each counter takes a descriptor on each CPU. The soft limit is only there for select(2). */
static void raise_descriptor_limit(void) {
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int manager_run(const Arguments *arguments, Error *error) {
    CLEANUP(manager_done) Manager manager = {.arguments = arguments};
    const bool private = arguments->private_fd >= 0;

    raise_descriptor_limit();
    int r = private ? 0 : load_config(&manager, &manager.config, error);
    if (r >= 0)
        r = find_sockets(&manager, error);
    if (r >= 0)
        r = make_loop(&manager, error);
    if (r >= 0)
        r = profile_set_new(manager.loop, log_text, &manager.profiles, error);
    if (r >= 0)
        r = server_new(manager.loop, manager.profiles, &manager.history, private, &manager.server, error);
    if (r >= 0 && !private)
        r = try_config(&manager, manager.config, error);
    if (r >= 0)
        r = open_sockets(&manager, error);
    if (r < 0)
        return r;

    if (!private)
        announce_ready(&manager, "version " PMUSYS_VERSION " is measuring");
    /* Not sooner: its first sign of life starts systemd's clock, and loading the probe has a limit of its
     * own. */
    r = sd_event_set_watchdog(manager.loop, true);
    if (r >= 0)
        r = sd_event_loop(manager.loop);
    return r < 0 ? error_set(error, -r, "internal", "the event loop failed: %s", strerror(-r)) : 0;
}
