#include "daemon/arguments.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "lib/util/nearest.h"
#include "lib/util/parse.h"
#include "lib/util/paths.h"

enum {
    OPTION_CONFIG = 256,
    OPTION_SOCKET,
    OPTION_SET,
    OPTION_CHECK,
    OPTION_PRINT_CONFIG,
    OPTION_PRIVATE,
    OPTION_RELOAD,
};

static const struct option options[] = {
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"set", required_argument, NULL, OPTION_SET},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"print-config", no_argument, NULL, OPTION_PRINT_CONFIG},
    {"private", required_argument, NULL, OPTION_PRIVATE},
    {"reload", required_argument, NULL, OPTION_RELOAD},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

const char arguments_help[] =
    "Usage: pmusysd [OPTION...]\n"
    "Measure what each system call costs, and serve the figures to pmusys.\n"
    "\n"
    "      --config FILE    read FILE and FILE.d/*.conf\n"
    "                       (default " DEFAULT_CONFIG_PATH ")\n"
    "      --socket PATH    serve on PATH (default " DEFAULT_SOCKET_PATH ")\n"
    "      --set KEY=VALUE  override a key of [Daemon] or [Profile default]\n"
    "      --check          check the configuration, and exit\n"
    "      --print-config   print the configuration as it is understood, and exit\n"
    "      --reload PID     have that daemon reload, and fail if it cannot\n"
    "      --private FD     serve one user on an inherited socket, with no profile\n"
    "      --inspect TOPIC  answer 'pmusys list' or 'pmusys doctor', and exit\n"
    "  -h, --help           print this help\n"
    "  -V, --version        print the version\n"
    "\n"
    "It stays in the foreground, and reloads on SIGHUP.\n"
    "See pmusysd(8) and pmusysd.conf(5).\n";

static int unknown_option(const char *word, Error *error) {
    if (optopt > 0 && optopt <= UCHAR_MAX)
        return error_set(error, EINVAL, "usage", "unknown option '-%c'. See 'pmusysd --help'", optopt);
    if (optopt != 0)
        return error_set(error, EINVAL, "usage", "'%s': that option takes no value", word);

    AUTO_FREE char *name = strndup(word, strcspn(word, "="));
    if (!name)
        return error_no_memory(error);
    Nearest nearest = nearest_start(name);
    for (const struct option *option = options; option->name; option++) {
        char candidate[32];
        snprintf(candidate, sizeof(candidate), "--%s", option->name);
        nearest_offer(&nearest, candidate);
    }
    return error_set(error, EINVAL, "usage", "unknown option '%s'%s. See 'pmusysd --help'", name,
                     nearest_hint(&nearest));
}

static int take_option(int option, const char *word, Arguments *arguments, Error *error) {
    uint64_t number;

    switch (option) {
    case OPTION_CONFIG:
        arguments->config_path = optarg;
        return 0;
    case OPTION_SOCKET:
        arguments->socket_path = optarg;
        return 0;
    case OPTION_SET:
        return string_list_add(&arguments->overrides, optarg) < 0 ? error_no_memory(error) : 0;
    case OPTION_CHECK:
        arguments->action = MAX(arguments->action, ACTION_CHECK);
        return 0;
    case OPTION_PRINT_CONFIG:
        arguments->action = MAX(arguments->action, ACTION_PRINT_CONFIG);
        return 0;
    case OPTION_PRIVATE:
        if (parse_uint(optarg, 0, INT_MAX, &number, NULL) < 0)
            return error_set(error, EINVAL, "usage", "--private takes a descriptor's number, not '%s'",
                             optarg);
        arguments->private_fd = (int)number;
        return 0;
    case OPTION_RELOAD:
        if (parse_uint(optarg, 1, INT_MAX, &number, NULL) < 0)
            return error_set(error, EINVAL, "usage", "--reload takes a daemon's PID, not '%s'", optarg);
        arguments->action = ACTION_RELOAD;
        arguments->reloaded = (pid_t)number;
        return 0;
    case 'h':
        arguments->action = ACTION_HELP;
        return 0;
    case 'V':
        arguments->action = ACTION_VERSION;
        return 0;
    case ':':
        return error_set(error, EINVAL, "usage", "%s needs a value. See 'pmusysd --help'", word);
    default:
        return unknown_option(word, error);
    }
}

int arguments_parse(int argc, char **argv, Arguments *arguments, Error *error) {
    *arguments = (Arguments){.private_fd = -1};

    for (int option; (option = getopt_long(argc, argv, ":hV", options, NULL)) != -1;) {
        const int r = take_option(option, argv[optind - 1], arguments, error);
        if (r < 0)
            return r;
    }

    if (optind < argc)
        return error_set(error, EINVAL, "usage",
                         "unexpected argument '%s': pmusysd takes only options, and commands are for pmusys. "
                         "See 'pmusysd --help'",
                         argv[optind]);
    if (arguments->private_fd >= 0 &&
        (arguments->config_path || arguments->socket_path || arguments->overrides.count > 0))
        return error_set(error, EINVAL, "usage", "--private goes with none of --config, --socket and --set");
    return 0;
}

void arguments_done(Arguments *arguments) {
    string_list_done(&arguments->overrides);
}
