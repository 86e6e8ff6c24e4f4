#include <locale.h>
#include <string.h>

#include "client/cmd/command.h"
#include "client/output/output.h"
#include "lib/util/exit-status.h"
#include "lib/util/nearest.h"
#include "lib/util/standard-fds.h"

/* In the order of --help. */
/* clang-format off */
static const Command *const commands[] = {
    &command_query,
    &command_stat,
    &command_top,
    &command_trace,
    &command_watch,
    &command_mark,
    &command_compare,
    &command_diff,
    &command_status,
    &command_list,
    &command_doctor,
};
/* clang-format on */

static void print_overview(FILE *file) {
    fputs("Usage: pmusys COMMAND [OPTION...] [SYSCALL...]\n\n"
          "What each system call costs in cycles, instructions and cache misses.\n\nCommands:\n",
          file);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(file, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nSyscalls are written as for strace: openat, read,write, %file, /^epoll.\n"
          "See 'pmusys COMMAND --help', 'pmusys --version' and pmusys(1).\n",
          file);
}

static void print_help(const Command *command) {
    printf("Usage: pmusys %s %s\n\n%s\n", command->name, command->usage, command->summary);
    if (command->details)
        printf("\n%s", command->details);
    fputs("\nOptions:\n", stdout);
    options_print_help(command->options, stdout);
}

static const Command *find_command(const char *name) {
    Nearest nearest = nearest_start(name);

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        nearest_offer(&nearest, commands[i]->name);
    }
    nearest_offer(&nearest, "--version");
    nearest_offer(&nearest, "--help");
    notice("unknown command '%s'%s. See 'pmusys --help'.", name, nearest_hint(&nearest));
    return NULL;
}

static bool has_command_to_run(const Command *command, char **argv) {
    for (char **word = argv; command->takes_command && *word; word++)
        if (strcmp(*word, "--") == 0)
            return true;
    return false;
}

static int run(const Command *command, char **argv) {
    CLEANUP(options_done) Options options = {0};
    Error error = {0};

    int r = options_parse(argv, 2, command->options, command->takes_command, &options, &error);
    if (r == 0 && option_given(&options, OPTION_HELP))
        print_help(command);
    else if (r == 0)
        r = command->run(&options, &error);
    if (r >= 0)
        return r;

    notice("%s", error.message);
    if (strcmp(error.code, "usage") == 0)
        fprintf(stderr, "See 'pmusys %s --help'.\n", command->name);
    if (strcmp(error.code, "command-not-found") == 0)
        return EXIT_NOT_FOUND;
    if (strcmp(error.code, "cannot-run") == 0)
        return EXIT_CANNOT_RUN;
    return has_command_to_run(command, argv) ? EXIT_OWN_FAILURE : exit_status_for_code(error.code);
}

static bool is_one_of(const char *word, const char *a, const char *b, const char *c) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0 || strcmp(word, c) == 0;
}

int main(int argc, char **argv) {
    Error error = {0};

    if (standard_fds_reserve(&error) < 0) {
        notice("%s", error.message);
        return exit_status_for_code(error.code);
    }
    /* Only the character set: numbers are for scripts too. */
    setlocale(LC_CTYPE, "");

    if (argc < 2) {
        print_overview(stderr);
        return EX_USAGE;
    }
    if (is_one_of(argv[1], "--version", "-V", "version")) {
        puts("pmusys " PMUSYS_VERSION);
        return 0;
    }

    const bool help = is_one_of(argv[1], "--help", "-h", "help");
    if (help && argc == 2) {
        print_overview(stdout);
        return 0;
    }

    const Command *command = find_command(argv[help ? 2 : 1]);
    if (!command)
        return EX_USAGE;
    if (help) {
        print_help(command);
        return 0;
    }
    return run(command, argv);
}
