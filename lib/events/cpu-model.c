#include "lib/events/cpu-model.h"

#include <string.h>

#include "lib/events/machine.h"
#include "lib/util/macros.h"

#define FAMILY_ZEN 0x17
#define FAMILY_ZEN3 0x19 /* which Zen 4 shares */

static unsigned long number_after(const char *text, const char *label) {
    const char *line = strstr(text, label);
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

/* The first lines are enough: on a large machine the whole file is slow. */
CpuDesign cpu_design(void) {
    char text[512] = "";
    AUTO_CLOSE const int fd = machine_open("/proc/cpuinfo");
    if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
        return DESIGN_UNKNOWN;

    if (strstr(text, "GenuineIntel"))
        return DESIGN_INTEL;
    if (strstr(text, "BogoMIPS"))
        return DESIGN_ARM;
    const unsigned long family = number_after(text, "\ncpu family");
    const unsigned long model = number_after(text, "\nmodel\t");
    if (!strstr(text, "AuthenticAMD") || family < FAMILY_ZEN)
        return DESIGN_UNKNOWN;
    const bool is_zen4 = (model >= 0x10 && model <= 0x1f) || (model >= 0x60 && model <= 0xaf);
    return family > FAMILY_ZEN3 || (family == FAMILY_ZEN3 && is_zen4) ? DESIGN_ZEN4 : DESIGN_ZEN;
}

static bool read_cache(unsigned cpu, unsigned index, const char *attribute, char text[static 32]) {
    char path[96];
    snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/cache/index%u/%s", cpu, index, attribute);
    return machine_read(path, text, 32) == 0;
}

uint64_t cpu_cache_bytes(unsigned cpu) {
    uint64_t kibibytes = 0;
    char text[32];

    for (unsigned index = 0; read_cache(cpu, index, "type", text); index++)
        if (strcmp(text, "Instruction") != 0 && read_cache(cpu, index, "size", text))
            kibibytes += strtoull(text, NULL, 10);
    return kibibytes << 10;
}
