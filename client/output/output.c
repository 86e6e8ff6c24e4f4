#include "client/output/output.h"

#include <fcntl.h>
#include <json-c/json_visit.h>
#include <langinfo.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "client/output/format.h"
#include "client/output/markdown.h"
#include "lib/util/json-writer.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

#define WIDTH_MIN 20U
#define FILE_BUFFER_SIZE 65536U

/* A copy, because stderr has no buffer. Fails as a write would if the stream is closed or only for reading.
 */
static int copy_for_writing(int fd) {
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

int output_open(Output *output, const Options *options, int default_fd, Error *error) {
    const char *path = options->output;
    if (path && strcmp(path, "-") == 0) {
        default_fd = STDOUT_FILENO;
        path = NULL;
    }

    *output = (Output){.name = path, .separator = options->separator};
    if (!path)
        output->name = default_fd == STDOUT_FILENO ? "standard output" : "standard error";
    output->is_stderr = !path && default_fd == STDERR_FILENO;
    if (option_given(options, OPTION_JSON))
        output->format = OUTPUT_JSON;
    else if (options->separator)
        output->format = OUTPUT_CSV;
    else if (option_given(options, OPTION_MARKDOWN))
        output->format = OUTPUT_MARKDOWN;

    AUTO_CLOSE int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666)
                             : copy_for_writing(default_fd);
    output->file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!output->file)
        return error_set(error, errno, errno == EACCES ? "not-permitted" : "bad-file",
                         "cannot write to %s: %s", output->name, strerror(errno));
    setvbuf(output->file, NULL, _IOFBF, FILE_BUFFER_SIZE);

    const char *no_color = getenv("NO_COLOR");
    const char *term = getenv("TERM");
    output->terminal = isatty(TAKE_FD(fd));
    output->color = output->terminal && !(no_color && *no_color) && term && strcmp(term, "dumb") != 0;
    return 0;
}

int output_flush(Output *output, Error *error) {
    if (fflush(output->file) == 0 && !ferror(output->file))
        return 0;
    return error_set(error, errno, "bad-file", "cannot write to %s: %s", output->name, strerror(errno));
}

void output_done(Output *output) {
    fclosep(&output->file);
    output->file = NULL;
}

size_t output_width(const Output *output) {
    struct winsize size;
    if (output->terminal && ioctl(fileno(output->file), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        return MAX(size.ws_col, WIDTH_MIN);

    uint64_t columns;
    const char *text = getenv("COLUMNS");
    if (text && parse_uint(text, 1, UINT16_MAX, &columns, NULL) == 0)
        return MAX(columns, WIDTH_MIN);
    return output->terminal ? 80 : SIZE_MAX;
}

void output_line(Output *output, const char *format, ...) {
    AUTO_FREE char *raw = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&raw, format, arguments) < 0)
        raw = NULL;
    va_end(arguments);
    AUTO_FREE char *text = raw ? text_inert(raw) : NULL;

    if (output->format == OUTPUT_MARKDOWN) {
        fprintf(output->file, "    %s\n", text ?: "");
        return;
    }

    const size_t width = output_width(output);
    size_t used = 0;
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        const size_t columns = text_columns(word);
        const bool first = word == text;
        const bool wrap = !first && used + 1 + columns > width;
        if (!first)
            fputs(wrap ? "\n  " : " ", output->file);
        fputs(word, output->file);
        used = columns + (wrap ? 2 : used + !first);
    }
    fputc('\n', output->file);
}

void output_caption(Output *output, const char *format, ...) {
    CLEANUP(buffer_done) Buffer code = {0};
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    fputc('\n', output->file);
    if (output->format != OUTPUT_MARKDOWN) {
        output_line(output, "%s", text);
        return;
    }
    markdown_add_code(&code, text);
    fprintf(output->file, "%s\n\n", buffer_text(&code));
}

bool locale_is_utf8(void) {
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

const char *output_dot(void) {
    return locale_is_utf8() ? " \u00b7 " : " | ";
}

void notice(const char *format, ...) {
    CLEANUP(buffer_done) Buffer text = {0};
    AUTO_FREE char *raw = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&raw, format, arguments) < 0)
        raw = NULL;
    va_end(arguments);

    for (char *rest = raw, *line; (line = strsep(&rest, "\n"));) {
        text_add_inert(&text, line);
        buffer_add(&text, "\n");
    }
    fprintf(stderr, "pmusys: %s", text.length > 0 ? text.data : "out of memory\n");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is json-c's */
static int write_node(json_object *node, int flags, UNUSED json_object *parent, const char *key,
                      UNUSED size_t *index, void *data) {
    JsonWriter *writer = data;
    const bool leaving = flags & JSON_C_VISIT_SECOND;

    switch (json_object_get_type(node)) {
    case json_type_null:
        jw_null(writer, key);
        break;
    case json_type_boolean:
        jw_bool(writer, key, json_object_get_boolean(node));
        break;
    case json_type_double:
        jw_double(writer, key, json_object_get_double(node));
        break;
    case json_type_int:
        if (json_object_get_int64(node) < 0)
            jw_int(writer, key, json_object_get_int64(node));
        else
            jw_uint(writer, key, json_object_get_uint64(node));
        break;
    case json_type_string:
        jw_string(writer, key, json_object_get_string(node));
        break;
    case json_type_object:
        leaving ? jw_object_end(writer) : jw_object_begin(writer, key);
        break;
    case json_type_array:
        leaving ? jw_array_end(writer) : jw_array_begin(writer, key);
        break;
    }
    return JSON_C_VISIT_RETURN_CONTINUE;
}

int output_json(Output *output, json_object *node, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};

    json_c_visit(node, 0, write_node, &(JsonWriter){.buffer = &text});
    if (text.failed)
        return error_no_memory(error);
    fprintf(output->file, "%s\n", buffer_text(&text));
    return output_flush(output, error);
}
