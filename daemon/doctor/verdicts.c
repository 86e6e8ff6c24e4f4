/* The report of `doctor --verify`. It is meant for bug reports, so it names no host, user or process. */

#include <math.h>
#include <string.h>

#include "daemon/doctor/verify.h"
#include "daemon/profile/host.h"
#include "lib/events/machine.h"

#ifdef __x86_64__
#include <cpuid.h>
#define CPUID_HAS_HYPERVISOR (1U << 31)
#define CPUID_HYPERVISOR_LEAF 0x40000000
#endif

/* A read that takes longer has been trapped. */
#define READ_NS_MAX 500

typedef struct Name {
    char text[128];
} Name;

/* By its signature on x86-64. Arm has none, so there it is the maker that the firmware names. */
static Name hypervisor(void) {
    Name name = {"none"};
#ifdef __x86_64__
    unsigned words[4];

    __cpuid(1, words[0], words[1], words[2], words[3]);
    if (words[2] & CPUID_HAS_HYPERVISOR) {
        __cpuid(CPUID_HYPERVISOR_LEAF, words[0], words[1], words[2], words[3]);
        memcpy(name.text, words + 1, 3 * sizeof(unsigned));
    }
#else
    if (machine_read("/sys/class/dmi/id/sys_vendor", name.text, sizeof(name.text)) < 0)
        name = (Name){"unknown"};
#endif
    return name;
}

static void write_machine(JsonWriter *writer) {
    Host host;

    host_read(&host);
    jw_object_begin(writer, "machine");
    jw_string(writer, "pmusys", PMUSYS_VERSION);
    jw_string(writer, "cpu", host.cpu);
    jw_uint(writer, "cpus", host.cpus);
    jw_string(writer, "arch", host.arch);
    jw_string(writer, "kernel", host.kernel);
    jw_string(writer, "hypervisor", hypervisor().text);
    jw_object_end(writer);
}

/* Counts are held to the figures of docs/accuracy.md. Calls in a bare loop overlap, and those in windows do
 * not, so times may differ by about as much as a window's bias. */
static double allowed_for(const Line *line) {
    const double size = fabs(line->untraced);

    if (line->loop->kind == LOOP_FAULTS)
        return 0.02 * size;
    if (strcmp(line->event, "instructions") == 0)
        return line->loop->kind == LOOP_BLOCKS ? 0.05 * size : fmax(0.02 * size, 30);
    return fmax((line->loop->kind == LOOP_COLD ? 0.25 : 0.15) * size, line->bias_error);
}

static const char *fault_of(const Line *line) {
    if (line->loop->kind == LOOP_COLD && !(line->untraced > 0 && line->measured > 0))
        return "a cold read must cause more of it than a warm one";
    return fabs(line->measured - line->untraced) <= allowed_for(line) ? NULL : "the two differ too much";
}

static void write_end(JsonWriter *writer, const char *verdict, const char *reason) {
    jw_string(writer, "verdict", verdict);
    if (reason)
        jw_string(writer, "reason", reason);
    jw_object_end(writer);
}

static void write_figures(JsonWriter *writer, const char *what, const char *event, double untraced,
                          double measured, double allowed) {
    jw_object_begin(writer, NULL);
    jw_string(writer, "what", what);
    jw_string(writer, "event", event);
    jw_double(writer, "untraced", untraced);
    jw_double(writer, "pmusys", measured);
    jw_double(writer, "allowed", allowed);
}

/* Returns whether it failed. An event that counts untraced and not for pmusys is skipped with that reason. */
static bool write_line(const Line *line, JsonWriter *writer) {
    const char *fault = *line->obstacle ? NULL : fault_of(line);
    char what[64];

    snprintf(what, sizeof(what), "%s%s%s", line->loop->syscall, line->loop->detail,
             line->loop->kind == LOOP_COLD ? " less warm" : "");
    write_figures(writer, what, line->event, line->untraced, line->measured,
                  *line->obstacle ? NAN : allowed_for(line));
    write_end(writer,
              *line->obstacle ? "skipped"
              : fault         ? "failed"
                              : "ok",
              *line->obstacle ? line->obstacle : fault);
    return fault;
}

static void write_read_cost(double ns, JsonWriter *writer) {
    write_figures(writer, "reading a counter", "cpu-time", NAN, ns, isnan(ns) ? NAN : READ_NS_MAX);
    if (isnan(ns))
        write_end(writer, "skipped", "no hardware event was counted");
    else if (ns > READ_NS_MAX)
        write_end(writer, "slow", "a hypervisor may trap each read. Measure=auto then measures fewer calls");
    else
        write_end(writer, "ok", NULL);
}

void verdicts_write(const Verification *verification, JsonWriter *writer) {
    bool has_failed = false;

    jw_object_begin(writer, NULL);
    write_machine(writer);
    jw_array_begin(writer, "lines");
    for (size_t i = 0; i < verification->count; i++)
        has_failed |= write_line(&verification->lines[i], writer);
    write_read_cost(verification->read_ns, writer);
    jw_array_end(writer);
    jw_bool(writer, "ok", !has_failed);
    jw_object_end(writer);
}
