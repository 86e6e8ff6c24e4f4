#include "daemon/stacks/classify.h"
#include "daemon/stacks/timers.h"
#include "lib/util/list.h"
#include "tests/unit/unit.h"

#define X86 "entry_SYSCALL_64_after_hwframe do_syscall_64 "
#define ARM "el0t_64_sync el0t_64_sync_handler el0_svc do_el0_svc el0_svc_common "

static void test_classes(void **state UNUSED) {
    static const struct {
        const char *stack; /* from the root */
        unsigned flags;
        AccountPart part;
        bool in_call;
        const char *shown;
    } cases[] = {
        {X86 "x64_sys_call ksys_read vfs_read", 0, ACCOUNT_SYSCALLS, true, "ksys_read vfs_read "},
        {ARM "invoke_syscall __arm64_sys_read", 0, ACCOUNT_SYSCALLS, true, "__arm64_sys_read "},
        {X86, 0, ACCOUNT_ENTRY, true, "[entry] "},
        {X86 "syscall_trace_enter __seccomp_filter bpf_prog", 0, ACCOUNT_ENTRY, true,
         "[entry] syscall_trace_enter __seccomp_filter bpf_prog "},
        {X86 "exit_to_user_mode_loop task_work_run", 0, ACCOUNT_ENTRY, true,
         "[entry] exit_to_user_mode_loop task_work_run "},
        {X86 "ksys_read asm_exc_page_fault", 0, ACCOUNT_FAULTS, true, "ksys_read asm_exc_page_fault "},
        {"el0t_64_sync el0t_64_sync_handler el0_da do_mem_abort", 0, ACCOUNT_FAULTS, false,
         "el0_da do_mem_abort "},
        {X86 "__sys_sendto do_softirq __do_softirq", 0, ACCOUNT_SOFTIRQ, true,
         "__sys_sendto do_softirq __do_softirq "},
        {"asm_common_interrupt irq_exit_rcu handle_softirqs net_rx_action", 0, ACCOUNT_SOFTIRQ, false,
         "handle_softirqs net_rx_action "},
        {"asm_sysvec_reschedule_ipi irqentry_exit schedule", 0, ACCOUNT_OTHER, false,
         "asm_sysvec_reschedule_ipi irqentry_exit schedule "},
        {"ret_from_fork io_wq_worker", STACK_OF_WORKER, ACCOUNT_WORKERS, false,
         "ret_from_fork io_wq_worker "},
        {ARM "syscall_trace_enter bpf_trace_run2", 0, ACCOUNT_PROBE, true, ""},
        {X86 "trace_syscall_exit bpf_prog_pmusys_exit bpf_prog_call_exit", 0, ACCOUNT_PROBE, true, ""},
        {X86 "trace_syscall_exit bpf_prog_theirs", 0, ACCOUNT_ENTRY, true,
         "[entry] trace_syscall_exit bpf_prog_theirs "},
        {X86 "ksys_read bpf_trace_run3", 0, ACCOUNT_SYSCALLS, true, "ksys_read bpf_trace_run3 "},
        {X86 "bpf_prog_pmusys_exit __do_softirq run_timer_softirq", 0, ACCOUNT_SOFTIRQ, true,
         "__do_softirq run_timer_softirq "},
        {X86 "ksys_read schedule __bpf_trace_sched_switch bpf_prog_pmusys_sleep", STACK_OF_SLEEP,
         ACCOUNT_SYSCALLS, true, "ksys_read schedule "},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(string_list_done) StringList names = {0};
        CLEANUP(buffer_done) Buffer shown = {0};
        Frame frames[STACK_FRAMES_MAX];
        StackKey key;

        assert_int_equal(string_list_split(&names, cases[i].stack, " "), 0);
        for (size_t j = 0; j < names.count; j++)
            frames[names.count - 1 - j] = (Frame){names.items[j], frame_role(names.items[j])};
        stack_classify(&(StackRecord){.site = 7, .flags = cases[i].flags, .n_frames = names.count}, frames,
                       STACK_FRAMES_MAX, false, &key);
        for (size_t j = 0; j < key.n_frames; j++)
            buffer_printf(&shown, "%s ", key.frames[j]);
        assert_string_equal(buffer_text(&shown), cases[i].shown);
        assert_int_equal(key.part, cases[i].part);
        assert_int_equal(key.site, cases[i].in_call ? 7 : NO_SITE);
    }
}

static void test_the_pace_keeps_idle_wakeups_under_10(void **state UNUSED) {
    for (unsigned idle_percent = 0; idle_percent <= 100; idle_percent++)
        for (uint32_t hz = 7; hz <= TIMER_HZ_BUSY; hz += 10) {
            const TimerTicks ticks = {hz, (hz * idle_percent + 99) / 100};
            assert_true(timer_pace(hz, ticks) * idle_percent < 10 * 100);
            assert_in_range(timer_pace(hz, ticks), 7, TIMER_HZ_BUSY);
        }
    assert_int_equal(timer_pace(7, (TimerTicks){7, 0}), TIMER_HZ_BUSY);
}

static StackAmount amount_of(const StackTable *table, const char *frame, const StackSnapshot *since) {
    FOR_EACH_STACK(entry, table, DETAIL_STACK)
        if (entry->key.frames[0] == frame)
            return (StackAmount){entry->amount.weight - stack_snapshot_find(since, entry).weight, 0};
    return (StackAmount){0};
}

static void test_a_full_table_keeps_the_heavy_and_the_new(void **state UNUSED) {
    static const char names[5000];
    CLEANUP(stack_table_done) StackTable table = {.limit = 64, .has_callers = true};
    CLEANUP(stack_snapshot_done) StackSnapshot mark = {0};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        stack_table_add(&table, &(StackKey){.caller.pid = i, .n_frames = 1, .frames = {&names[i]}},
                        (StackAmount){i == 0 ? 1000 : 1, 1});
        if (i == 50)
            assert_int_equal(stack_snapshot_take(&table, DETAILS, &mark), 0);
        for (unsigned detail = 0; detail < DETAILS; detail++)
            assert_true(HASH_COUNT(table.entries[detail]) <= 64);
    }
    assert_int_equal(table.entries[0]->amount.weight, 1000 + 4999);
    assert_int_equal(amount_of(&table, &names[0], &(StackSnapshot){0}).weight, 1000);
    assert_int_equal(amount_of(&table, &names[0], &mark).weight, 0);
    assert_int_equal(amount_of(&table, &names[4999], &mark).weight, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_classes),
        cmocka_unit_test(test_the_pace_keeps_idle_wakeups_under_10),
        cmocka_unit_test(test_a_full_table_keeps_the_heavy_and_the_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
