groups:
  - name: pmusys
    rules:
      - record: syscall:pmusys_calls:rate5m
        expr: sum without (cgroup, container, namespace, pod) (rate(pmusys_syscall_calls_total[5m]))

      - record: syscall:pmusys_cpu_seconds:rate5m
        expr: sum without (cgroup, container, namespace, pod) (rate(pmusys_syscall_cpu_seconds_total[5m]))

      # A counter that was down for part of the five minutes would make every call look cheaper.
      - record: syscall_event:pmusys_events:rate5m
        expr: |
          sum without (cgroup, container, namespace, pod) (rate(pmusys_syscall_events_total[5m]))
            and on (job, instance, profile, event) min_over_time(pmusys_event_up[5m]) == 1

      # Each "> 0" leaves a ratio absent where it would be NaN.
      - record: syscall:pmusys_cpu_seconds_per_call:ratio_rate5m
        expr: syscall:pmusys_cpu_seconds:rate5m / (syscall:pmusys_calls:rate5m > 0)

      - record: syscall:pmusys_cycles_per_call:ratio_rate5m
        expr: |
          syscall_event:pmusys_events:rate5m{event="cycles"}
            / ignoring (event) (syscall:pmusys_calls:rate5m > 0)

      - record: syscall:pmusys_cache_misses_per_call:ratio_rate5m
        expr: |
          syscall_event:pmusys_events:rate5m{event="cache-misses"}
            / ignoring (event) (syscall:pmusys_calls:rate5m > 0)

      - record: syscall:pmusys_instructions_per_cycle:ratio_rate5m
        expr: |
          syscall_event:pmusys_events:rate5m{event="instructions"}
            / ignoring (event) (syscall_event:pmusys_events:rate5m{event="cycles"} > 0)

      # CPU time, since every host has it. Only kernels with 100 calls a second are compared.
      - record: kernel_syscall:pmusys_cpu_seconds_per_call:ratio_rate5m
        expr: |
          sum by (job, cpu, kernel, profile, syscall, abi) (
            syscall:pmusys_cpu_seconds:rate5m
              * on (job, instance) group_left (cpu, kernel) pmusys_host_info
          ) / (
            sum by (job, cpu, kernel, profile, syscall, abi) (
              syscall:pmusys_calls:rate5m
                * on (job, instance) group_left (cpu, kernel) pmusys_host_info
            ) >= 100
          )

      # An event that the machine does not support never counted, so it has not stopped.
      - alert: PmusysCounterStopped
        expr: |
          pmusys_event_up == 0
            unless ignoring (status) pmusys_event_status{status="not-supported"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.event }} is not fully counted on {{ $labels.instance }}"
          description: "'pmusys status' on that host gives the cause."

      # 25% more than on the cheapest kernel, and 200 ns more, which is about the error in the bias.
      - alert: PmusysSyscallDearerOnKernel
        expr: |
          kernel_syscall:pmusys_cpu_seconds_per_call:ratio_rate5m
            / ignoring (kernel) group_left ()
              (min without (kernel) (kernel_syscall:pmusys_cpu_seconds_per_call:ratio_rate5m) > 0) > 1.25
          and
          kernel_syscall:pmusys_cpu_seconds_per_call:ratio_rate5m
            - ignoring (kernel) group_left ()
              min without (kernel) (kernel_syscall:pmusys_cpu_seconds_per_call:ratio_rate5m) > 200e-9
        for: 1h
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.syscall }} costs {{ printf "%.2f" $value }} times as much on {{ $labels.kernel }}
            as on another kernel with the same CPU
          description: Different work has the same effect. Confirm with 'pmusys stat -r' and 'pmusys diff'.
