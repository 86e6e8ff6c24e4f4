# promtool test rules pmusys.rules.test.yml
rule_files:
  - pmusys.rules.yml

evaluation_interval: 1m

tests:
  - name: costs a call, summed over cgroups, and absent for an idle call
    interval: 1m
    input_series:
      - series: 'pmusys_syscall_calls_total{instance="a", syscall="read", cgroup="/x", container="x.service"}'
        values: 0+60x10
      - series: 'pmusys_syscall_calls_total{instance="a", syscall="read", cgroup="/y", container="n/p/c", namespace="n", pod="p"}'
        values: 0+180x10
      - series: 'pmusys_syscall_cpu_seconds_total{instance="a", syscall="read"}'
        values: 0+30x10
      - series: 'pmusys_syscall_events_total{instance="a", syscall="read", event="cycles"}'
        values: 0+983040x10
      - series: 'pmusys_syscall_events_total{instance="a", syscall="read", event="instructions"}'
        values: 0+491520x10
      - series: 'pmusys_syscall_events_total{instance="a", syscall="read", event="cache-misses"}'
        values: 0+1920x10
      - series: 'pmusys_syscall_calls_total{instance="a", syscall="sync"}'
        values: 5x10
      - series: 'pmusys_syscall_events_total{instance="a", syscall="sync", event="cycles"}'
        values: 9000x10
      - series: 'pmusys_event_up{instance="a", event="cycles"}'
        values: 1x10
      - series: 'pmusys_event_up{instance="a", event="instructions"}'
        values: 1x10
      - series: 'pmusys_event_up{instance="a", event="cache-misses"}'
        values: 1x10
    promql_expr_test:
      - expr: syscall:pmusys_cpu_seconds_per_call:ratio_rate5m
        eval_time: 10m
        exp_samples:
          - labels: 'syscall:pmusys_cpu_seconds_per_call:ratio_rate5m{instance="a", syscall="read"}'
            value: 0.125
      - expr: syscall:pmusys_cycles_per_call:ratio_rate5m
        eval_time: 10m
        exp_samples:
          - labels: 'syscall:pmusys_cycles_per_call:ratio_rate5m{instance="a", syscall="read"}'
            value: 4096
      - expr: syscall:pmusys_cache_misses_per_call:ratio_rate5m
        eval_time: 10m
        exp_samples:
          - labels: 'syscall:pmusys_cache_misses_per_call:ratio_rate5m{instance="a", syscall="read"}'
            value: 8
      - expr: syscall:pmusys_instructions_per_cycle:ratio_rate5m
        eval_time: 10m
        exp_samples:
          - labels: 'syscall:pmusys_instructions_per_cycle:ratio_rate5m{instance="a", syscall="read"}'
            value: 0.5

  - name: a counter that stops raises an alert and has no cost a call; an unsupported one raises none
    interval: 1m
    input_series:
      - series: 'pmusys_event_up{instance="a", event="cycles"}'
        values: 1x9 0x9 1x10
      - series: 'pmusys_event_status{instance="a", event="cycles", status="not-counted"}'
        values: _x10 1x9 stale
      - series: 'pmusys_syscall_calls_total{instance="a", syscall="read"}'
        values: 0+60x30
      - series: 'pmusys_syscall_events_total{instance="a", syscall="read", event="cycles"}'
        values: 0+6000x9 stale
      - series: 'pmusys_event_up{instance="vm", event="cycles"}'
        values: 0x30
      - series: 'pmusys_event_status{instance="vm", event="cycles", status="not-supported"}'
        values: 1x30
    promql_expr_test:
      - expr: syscall:pmusys_cycles_per_call:ratio_rate5m
        eval_time: 11m
        exp_samples: []
    alert_rule_test:
      - alertname: PmusysCounterStopped
        eval_time: 12m
      - alertname: PmusysCounterStopped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, event: cycles}
            exp_annotations:
              summary: cycles is not fully counted on a
              description: "'pmusys status' on that host gives the cause."
      - alertname: PmusysCounterStopped
        eval_time: 21m

  - name: a slower kernel raises an alert; another CPU, a rare call and a few ns do not
    interval: 1m
    input_series:
      - series: 'pmusys_host_info{instance="old", kernel="6.1", cpu="X"}'
        values: 1x80
      - series: 'pmusys_host_info{instance="new", kernel="6.12", cpu="X"}'
        values: 1x80
      - series: 'pmusys_host_info{instance="slow", kernel="6.6", cpu="Y"}'
        values: 1x80
      # 2, 3 and 9 us a call
      - series: 'pmusys_syscall_calls_total{instance="old", syscall="openat"}'
        values: 0+60000x80
      - series: 'pmusys_syscall_cpu_seconds_total{instance="old", syscall="openat"}'
        values: 0+0.12x80
      - series: 'pmusys_syscall_calls_total{instance="new", syscall="openat"}'
        values: 0+60000x80
      - series: 'pmusys_syscall_cpu_seconds_total{instance="new", syscall="openat"}'
        values: 0+0.18x80
      - series: 'pmusys_syscall_calls_total{instance="slow", syscall="openat"}'
        values: 0+60000x80
      - series: 'pmusys_syscall_cpu_seconds_total{instance="slow", syscall="openat"}'
        values: 0+0.54x80
      # 50 and 100 ns a call
      - series: 'pmusys_syscall_calls_total{instance="old", syscall="getppid"}'
        values: 0+60000x80
      - series: 'pmusys_syscall_cpu_seconds_total{instance="old", syscall="getppid"}'
        values: 0+0.003x80
      - series: 'pmusys_syscall_calls_total{instance="new", syscall="getppid"}'
        values: 0+60000x80
      - series: 'pmusys_syscall_cpu_seconds_total{instance="new", syscall="getppid"}'
        values: 0+0.006x80
      # 1 and 5 ms a call, once a second
      - series: 'pmusys_syscall_calls_total{instance="old", syscall="fsync"}'
        values: 0+60x80
      - series: 'pmusys_syscall_cpu_seconds_total{instance="old", syscall="fsync"}'
        values: 0+0.06x80
      - series: 'pmusys_syscall_calls_total{instance="new", syscall="fsync"}'
        values: 0+60x80
      - series: 'pmusys_syscall_cpu_seconds_total{instance="new", syscall="fsync"}'
        values: 0+0.3x80
    alert_rule_test:
      - alertname: PmusysSyscallDearerOnKernel
        eval_time: 30m
      - alertname: PmusysSyscallDearerOnKernel
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, cpu: X, kernel: "6.12", syscall: openat}
            exp_annotations:
              summary: openat costs 1.50 times as much on 6.12 as on another kernel with the same CPU
              description: Different work has the same effect. Confirm with 'pmusys stat -r' and 'pmusys diff'.
