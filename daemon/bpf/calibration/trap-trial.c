#include "daemon/bpf/calibration/trap-trial.h"

#include <fcntl.h>
#include <link.h>
#include <math.h>
#include <sys/syscall.h>

#include "daemon/bpf/attachment.h"
#include "daemon/bpf/skeleton.h"

#define WARM_UP 4
#define SAMPLES 21
#define INNER_TURNS 4

/* It is short, and hardly anybody else calls it. */
#define PROBED_CALL SYS_getsid
#ifdef __x86_64__
#define PROBED_FUNCTION "__x64_sys_getsid"
#define EMULATED "jmp 1f\n1:"
#define STEPPED "mov %rdi, %rax"
#else
#define PROBED_FUNCTION "__arm64_sys_getsid"
#define EMULATED "adr x0, ."
#define STEPPED "mov x0, x1"
#endif

/* Two functions, of which the first runs on into the second. Each starts with the instruction. */
#define STUB(name, instruction)                                                                    \
    __asm__(".pushsection .text\n.balign 4\n.globl " #name "_begin, " #name "_end\n.hidden " #name \
            "_begin, " #name "_end\n" #name "_begin: " instruction "\n" #name "_end: " instruction \
            "\nret\n.popsection");                                                                 \
    void name##_begin(void);                                                                       \
    void name##_end(void)

STUB(stub_emulated, EMULATED);
STUB(stub_nop, "nop");
STUB(stub_stepped, STEPPED);
STUB(stub_bare, "nop");
STUB(stub_opening, "nop");
STUB(stub_closing, "nop");

typedef void Stub(void);

typedef struct Exercise {
    const Probe *probe;
    Stub *stub;
} Exercise;

typedef void Action(const Exercise *exercise);

static void call_stub(const Exercise *exercise) {
    exercise->stub();
}

static void call_stub_inside(const Exercise *exercise) {
    stub_opening_end();
    for (unsigned turn = 0; turn < INNER_TURNS; turn++)
        exercise->stub();
    stub_closing_end();
    __asm__ volatile(""); /* or that call becomes a jump */
}

static void make_call(UNUSED const Exercise *exercise) {
    syscall(PROBED_CALL, 0);
}

static void run_program(const Exercise *exercise) {
    skeleton_run(exercise->probe->bpf->progs.pmusys_nothing, NULL, 0);
}

/* The median of the last window of that kind which the action closes. */
static void measure(Action *action, Exercise exercise, SiteKind kind, double ret[static SOURCES_MAX]) {
    const volatile HiddenWindow *last = &exercise.probe->bpf->bss->probe_stats.hidden[kind];
    double values[SOURCES_MAX][SAMPLES];
    size_t counts[SOURCES_MAX] = {0};

    for (size_t i = 0; i < WARM_UP + SAMPLES; i++) {
        const uint64_t count = last->count;
        action(&exercise);
        for (unsigned source = 0; i >= WARM_UP && source < SOURCES_MAX; source++)
            if (last->count != count && last->switches == 0 && last->valid >> source & 1)
                values[source][counts[source]++] = (double)last->raw[source];
    }
    for (unsigned source = 0; source < SOURCES_MAX; source++)
        ret[source] = counts[source] > 0 ? median(values[source], counts[source]) : NAN;
}

/* The first object is the program itself. */
static int find_offset(struct dl_phdr_info *object, UNUSED size_t size, void *userdata) {
    uint64_t *place = userdata;

    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        const uint64_t inside = *place - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz) {
            *place = segment->p_offset + inside;
            break;
        }
    }
    return 1;
}

static int attach_stubs(Probe *probe, unsigned number, Stub *begin, Stub *end, Attachment **ret,
                        Error *error) {
    static char path[] = "/proc/self/exe";
    AUTO_CLOSE const int fd = open(path, O_PATH | O_CLOEXEC);
    Region region = {.kind = REGION_PAIR, .path = path, .fd = fd};
    Place places[] = {{.offset = (uintptr_t)begin}, {.offset = (uintptr_t)end}};

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        dl_iterate_phdr(find_offset, &places[i].offset);
        places_add(i == 0 ? &region.begin : &region.end, places[i]);
    }
    return attachment_new_hidden(probe, number, &region, ret, error);
}

/* An end with no begin is a trap that does no work. */
static int try_uprobes(Probe *probe, TrapCosts ret[static SOURCES_MAX], Error *error) {
    static Stub *const stubs[][2] = {
        [TRAP_EMULATED] = {stub_emulated_begin, stub_emulated_end},
        [TRAP_NOP] = {stub_nop_begin, stub_nop_end},
        [TRAP_STEPPED] = {stub_stepped_begin, stub_stepped_end},
    };
    CLEANUP(attachment_freep) Attachment *outer = NULL;

    int r = attach_stubs(probe, REGION_OUTER, stub_opening_end, stub_closing_end, &outer, error);
    for (TrapKind kind = 0; r == 0 && kind < ARRAY_SIZE(stubs); kind++) {
        CLEANUP(attachment_freep) Attachment *inner = NULL;
        double own[SOURCES_MAX];
        double bare[SOURCES_MAX];
        double traps[SOURCES_MAX];
        double passes[SOURCES_MAX];

        r = attach_stubs(probe, REGION_INNER, stubs[kind][0], stubs[kind][1], &inner, error);
        if (r < 0)
            break;
        measure(call_stub, (Exercise){probe, stubs[kind][0]}, SITE_REGION, own);
        measure(call_stub_inside, (Exercise){probe, stub_bare_end}, SITE_REGION, bare);
        measure(call_stub_inside, (Exercise){probe, stubs[kind][1]}, SITE_REGION, traps);
        measure(call_stub_inside, (Exercise){probe, stubs[kind][0]}, SITE_REGION, passes);
        for (unsigned source = 0; source < SOURCES_MAX; source++) {
            const double each = (traps[source] - bare[source]) / INNER_TURNS;
            ret[source].window[kind] = own[source];
            ret[source].charges[kind] = each;
            if (kind == TRAP_EMULATED)
                ret[source].charges[CHARGE_PASS] = (passes[source] - bare[source]) / INNER_TURNS - 2 * each;
        }
    }
    return r;
}

/* The window around these is that of the syscall, with and without them. */
static int try_in_kernel(Probe *probe, TrapKind kind, TrapCosts ret[static SOURCES_MAX], Error *error) {
    static char function[] = PROBED_FUNCTION;
    const bool is_kprobe = kind == TRAP_KPROBE;
    const Region region = {.kind = is_kprobe ? REGION_KERNEL : REGION_PROGRAM,
                           .function = is_kprobe ? function : NULL};
    const long number = is_kprobe ? PROBED_CALL : SYS_bpf;
    Action *action = is_kprobe ? make_call : run_program;
    CLEANUP(attachment_freep) Attachment *attachment = NULL;
    double without[SOURCES_MAX];
    double with[SOURCES_MAX];
    double own[SOURCES_MAX];
    Trial empty;

    const int r = trial_run(probe, TRIAL_WARM, &empty, error);
    if (r < 0)
        return r;
    trial_watch_call(probe, number, 1);
    measure(action, (Exercise){.probe = probe}, SITE_SYSCALL, without);
    const int attached = attachment_new_hidden(probe, REGION_INNER, &region, &attachment, error);
    if (attached == 0) {
        measure(action, (Exercise){.probe = probe}, SITE_SYSCALL, with);
        measure(action, (Exercise){.probe = probe}, SITE_REGION, own);
    }
    trial_watch_call(probe, number, 0);

    for (unsigned source = 0; attached == 0 && source < SOURCES_MAX; source++) {
        ret[source].window[kind] =
            own[source] - (is_kprobe ? fmax(without[source] - empty.typical[source], 0) : 0);
        ret[source].charges[kind] = (with[source] - without[source]) / 2;
    }
    return attached;
}

int trap_trial_run(Probe *probe, unsigned kinds, TrapCosts ret[static SOURCES_MAX], Error *error) {
    int r = kinds & USER_TRAPS ? try_uprobes(probe, ret, error) : 0;

    for (TrapKind kind = TRAP_KPROBE; r == 0 && kind < TRAP_KINDS; kind++)
        if (kinds >> kind & 1)
            r = try_in_kernel(probe, kind, ret, error);
    return r;
}
