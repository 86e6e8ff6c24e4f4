#include "client/cmd/list.h"

#include <string.h>

#include "client/cmd/command.h"
#include "lib/util/nearest.h"

static const Listing *const listings[] = {&listing_events, &listing_syscalls, &listing_classes,
                                          &listing_programs};

typedef struct Request {
    const Listing *listing; /* NULL when none is named */
    const char *word;
} Request;

static int read_request(const Options *options, Request *ret, Error *error) {
    const StringList *arguments = &options->arguments;
    const int r = options_expect_arguments(options, 0, 2, "a word", error);
    *ret = (Request){0};
    if (r < 0 || arguments->count == 0)
        return r;

    Nearest nearest = nearest_start(arguments->items[0]);
    for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
        if (strcmp(arguments->items[0], listings[i]->name) == 0)
            ret->listing = listings[i];
        nearest_offer(&nearest, listings[i]->name);
    }
    if (!ret->listing && arguments->count == 2)
        return error_set(error, EINVAL, "usage",
                         "there is no list of '%s'%s: there are events, syscalls, classes and programs",
                         arguments->items[0], nearest_hint(&nearest));
    if (!ret->listing || arguments->count == 2)
        ret->word = arguments->items[arguments->count - 1];
    return 0;
}

/* With no list named, a word is looked for in all. A CSV file holds one table, and a screen not many more. */
static bool is_wanted(const Request *request, const Listing *listing, OutputFormat format) {
    if (request->listing)
        return listing == request->listing;
    if (listing == &listing_programs) /* which takes root */
        return false;
    return listing == &listing_events || format == OUTPUT_JSON || (format == OUTPUT_TEXT && request->word);
}

static int find_all(const Options *options, const Request *request, OutputFormat format, json_object *found,
                    Error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
        CLEANUP(json_object_putp) json_object *entries = NULL;
        if (!is_wanted(request, listings[i], format))
            continue;

        const int r = listings[i]->find(options, request->word, &entries, error);
        if (r < 0)
            return r;
        if (json_object_object_add(found, listings[i]->name, entries) < 0)
            return error_no_memory(error);
        entries = NULL;
    }
    return 0;
}

static int print_tables(const Request *request, const json_object *found, Output *output, Error *error) {
    bool any = false;
    for (size_t i = 0; i < ARRAY_SIZE(listings); i++) {
        const json_object *entries = json_member(found, listings[i]->name);
        if (!entries || (json_length(entries) == 0 && output->format == OUTPUT_TEXT))
            continue;

        if (any)
            fputc('\n', output->file);
        any = true;
        const int r = listings[i]->print(entries, request->word != NULL, output, error);
        if (r < 0)
            return r;
    }

    if (!any && request->word)
        notice("no %s match '%s'", request->listing ? request->listing->name : "events or syscalls",
               request->word);
    if (!request->listing && !request->word && output->format == OUTPUT_TEXT) {
        fputc('\n', output->file);
        output_line(output, "See also 'pmusys list syscalls' and 'pmusys list classes'.");
    }
    return 0;
}

static int run(const Options *options, Error *error) {
    CLEANUP(output_done) Output output = {0};
    CLEANUP(json_object_putp) json_object *found = json_object_new_object();
    Request request;

    int r = found ? read_request(options, &request, error) : error_no_memory(error);
    if (r == 0)
        r = output_open(&output, options, STDOUT_FILENO, error);
    if (r == 0)
        r = find_all(options, &request, output.format, found, error);
    if (r == 0)
        r = output.format == OUTPUT_JSON ? inspect_print_json(found, &output, error)
                                         : print_tables(&request, found, &output, error);
    return r < 0 ? r : output_flush(&output, error);
}

const Command command_list = {
    .name = "list",
    .usage = "[OPTION...] [events|syscalls|classes|programs] [WORD]",
    .summary = "Show the events and syscalls of this machine",
    .details = "Each event is tried, by the daemon if one is running. WORD is looked for in names\n"
               "and descriptions; for syscalls it may also be a set, such as %file or /^epoll.\n",
    .options = OPTIONS_OUTPUT | OPTION_BIT(OPTION_SOCKET),
    .run = run,
};
