#include "daemon/profile/trace-json.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <math.h>
#include <string.h>

#include "daemon/bpf/sites.h"
#include "lib/util/json-writer.h"
#include "lib/util/text.h"

#define MICROSECOND_DIGITS 6
#define PIDFS_MAGIC 0x50494446 /* Linux 6.9 */

static const char *const ending_names[] = {
    [ENDED_BLOCKED] = "blocked",
    [ENDED_PREEMPTED] = "preempted",
    [ENDED_EXITED] = "exited",
    [ENDED_CUT] = "running",
};

/* printf would take more than all the rest of a line. */
static void write_time(TraceFormat *format, uint64_t probe_ns, JsonWriter *writer) {
    const uint64_t ns = probe_ns + format->clock_offset;

    if (ns / NS_PER_SECOND != format->second) {
        format->second = ns / NS_PER_SECOND;
        iso_time(ns, &format->time);
    }
    char *fraction = strchr(format->time.text, '.') + 1;
    uint64_t rest = ns % NS_PER_SECOND / NS_PER_US;
    for (int digit = MICROSECOND_DIGITS - 1; digit >= 0; digit--, rest /= 10)
        fraction[digit] = (char)('0' + rest % 10);
    memcpy(fraction + MICROSECOND_DIGITS, "Z", 2);
    jw_string(writer, "time", format->time.text);
}

static void write_hex(uint64_t value, JsonWriter *writer) {
    char text[sizeof("0x") + 16];
    char *start = text + sizeof(text);

    *--start = '\0';
    do
        *--start = "0123456789abcdef"[value % 16];
    while ((value /= 16) > 0);
    *--start = 'x';
    *--start = '0';
    jw_string(writer, NULL, start);
}

/* As text, a byte that is not UTF-8 reads the same as the four characters that stand for it. */
static void write_path(const char *key, const char *hex_key, const char *path, JsonWriter *writer) {
    CLEANUP(buffer_done) Buffer hex = {0};

    jw_string(writer, key, path);
    if (utf8_is_valid(path))
        return;
    for (const char *c = path; *c; c++)
        buffer_printf(&hex, "%02x", (unsigned char)*c);
    jw_string(writer, hex_key, buffer_text(&hex));
    writer->buffer->failed |= hex.failed;
}

/* As the link in /proc/PID/fd reads. */
static void add_file(const TracedFile *file, const char *names, Buffer *text) {
    if (file->magic == PIPEFS_MAGIC || file->magic == SOCKFS_MAGIC)
        buffer_printf(text, "%s:[%" PRIu64 "]", file->magic == PIPEFS_MAGIC ? "pipe" : "socket",
                      (uint64_t)file->inode);
    else if (file->flags & FILE_PSEUDO) {
        const char *name = file->size > 0 ? names : "";
        if (file->magic == TMPFS_MAGIC || file->magic == HUGETLBFS_MAGIC)
            buffer_printf(text, "/%s (deleted)", name);
        else if (file->magic == NSFS_MAGIC)
            buffer_printf(text, "namespace:[%" PRIu64 "]", (uint64_t)file->inode);
        else
            buffer_printf(text, "anon_inode:%s", file->magic == PIDFS_MAGIC ? "[pidfd]" : name);
    } else {
        buffer_add(text, file->flags & FILE_CUT ? "..." : file->size == 0 ? "/" : "");
        for (const char *end = names + file->size; end > names;) {
            const char *before = memrchr(names, '\0', (size_t)(end - 1 - names));
            end = before ? before + 1 : names;
            buffer_add(text, "/");
            buffer_add(text, end);
        }
        buffer_add(text, file->flags & FILE_DELETED ? " (deleted)" : "");
    }
}

static void write_file(const TraceRecord *record, JsonWriter *writer) {
    CLEANUP(buffer_done) Buffer text = {0};

    add_file(&record->file, (const char *)(record + 1) + record->path_size, &text);
    write_path("file", "file_hex", buffer_text(&text), writer);
    writer->buffer->failed |= text.failed;
}

static void write_call(const TraceFormat *format, const TraceRecord *record, JsonWriter *writer) {
    const SiteDescriptor site = site_describe(format->probe, record->site);
    KeyText label;

    jw_string(writer, "syscall", site.name);
    jw_string(writer, "abi", abi_name(site.abi));
    jw_array_begin(writer, "args");
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        write_hex(record->arguments[i], writer);
    jw_array_end(writer);
    if (record->path_size > 0)
        write_path("path", "path_hex", (const char *)(record + 1), writer);
    if (record->file.is_open)
        write_file(record, writer);

    if (record->ending == ENDED_RETURNED)
        jw_int(writer, "return", record->returned);
    else
        jw_null(writer, "return");
    jw_string(writer, "result",
              record->ending == ENDED_RETURNED ? result_name(record->result, &label) : "no-return");
    jw_uint(writer, "switches", record->switches);
}

void trace_write_record(TraceFormat *format, const TraceRecord *record, uint32_t tid, uint32_t pid,
                        Buffer *buffer) {
    const bool is_timeslice = site_kind(record->site) == SITE_TIMESLICE;
    JsonWriter writer = {.buffer = buffer};
    char comm[COMM_SIZE + 1] = "";

    memcpy(comm, record->comm, COMM_SIZE);
    jw_object_begin(&writer, NULL);
    jw_string(&writer, "type", is_timeslice ? "quantum" : "call");
    write_time(format, record->time, &writer);
    jw_whole(&writer, "tid", tid != 0 ? tid : NAN);
    jw_whole(&writer, "pid", pid != 0 ? pid : NAN);
    jw_string(&writer, "comm", comm);
    jw_uint(&writer, "cpu", record->cpu);
    if (is_timeslice)
        jw_string(&writer, "ended", ending_names[record->ending]);
    else
        write_call(format, record, &writer);
    jw_uint(&writer, "weight", record->weight);

    jw_object_begin(&writer, "values");
    for (size_t event = 0; event < format->events->n_events; event++) {
        const int column = format->columns[event];
        const bool is_valid = column >= 0 && record->valid >> column & 1;
        jw_whole(&writer, format->events->events[event].name,
                 is_valid ? (double)record->net[column] / (1 << BIAS_SHIFT) : NAN);
    }
    jw_object_end(&writer);
    jw_object_end(&writer);
    buffer_add(buffer, "\n");
}
