openapi: 3.1.0
info:
  title: pmusysd
  version: "1"
  license: {name: GPL-2.0-or-later, identifier: GPL-2.0-or-later}
  description: |
    HTTP on the Unix socket /run/pmusys/pmusysd.sock. With Listen=, the operations tagged `tcp` are also
    served on that address, for the configured profiles and without rows by thread, process or comm.
    api.md gives the access rules and limits. Later versions may add members: ignore those you do not know.
servers:
  - {url: "http://localhost", description: "With curl --unix-socket /run/pmusys/pmusysd.sock"}
  - {url: "http://127.0.0.1:9464", description: "With Listen=127.0.0.1:9464"}
tags:
  - {name: tcp, description: Also served on the read-only TCP port.}

paths:
  /v1/syscalls:
    get:
      operationId: getDefaultReport
      summary: The report of the profile `default`
      tags: [tcp]
      parameters: &report-parameters
        - $ref: "#/components/parameters/syscalls"
        - $ref: "#/components/parameters/exclude"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - name: versus
          in: query
          schema: {enum: [previous, boot]}
          description: Compares with the window before, or with the boot before, and ranks the rows by their change.
        - $ref: "#/components/parameters/events"
        - $ref: "#/components/parameters/pid"
        - $ref: "#/components/parameters/tid"
        - $ref: "#/components/parameters/comm"
        - $ref: "#/components/parameters/cgroup"
        - $ref: "#/components/parameters/container"
        - $ref: "#/components/parameters/unit"
        - $ref: "#/components/parameters/cpu"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/hist"
        - $ref: "#/components/parameters/thread_totals"
        - {name: stacks, in: query, schema: {type: boolean}, description: Adds stacks.}
        - $ref: "#/components/parameters/stack_event"
        - $ref: "#/components/parameters/pid_namespace"
      responses: &report-responses
        "200":
          description: The report
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/syscalls/{syscall}:
    parameters:
      - {name: syscall, in: path, required: true, schema: {type: string}, example: openat}
    get:
      operationId: getSyscall
      summary: The same for one syscall; `syscalls` cannot be given as well
      tags: [tcp]
      parameters: *report-parameters
      responses: *report-responses

  /v1/status:
    get:
      operationId: getStatus
      summary: The daemon's profiles, counters, losses and own overhead
      tags: [tcp]
      responses:
        "200":
          description: The status
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/events:
    get:
      operationId: listEvents
      summary: The events that have a name on this machine, and whether each would count
      tags: [tcp]
      parameters:
        - {name: word, in: query, schema: {type: string}, description: Only events whose entry holds this text.}
      responses:
        "200":
          description: The events
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/ListedEvent"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/profiles:
    get:
      operationId: listProfiles
      summary: The profiles that the caller may see
      tags: [tcp]
      responses:
        "200":
          description: The profiles
          content:
            application/json:
              schema:
                type: object
                required: [profiles]
                properties:
                  profiles: {type: array, items: {$ref: "#/components/schemas/Profile"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createProfile
      summary: Start a profile
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewProfile"}}}
      responses:
        "201":
          description: It is measuring
          content: {application/json: {schema: {$ref: "#/components/schemas/Profile"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/profiles/{profile}:
    parameters:
      - $ref: "#/components/parameters/profile"
    get:
      operationId: getProfile
      summary: One profile's status
      tags: [tcp]
      responses:
        "200":
          description: The profile
          content: {application/json: {schema: {$ref: "#/components/schemas/Profile"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteProfile
      summary: End a profile that was started through the API
      responses:
        "204": {description: It has ended}
        default: {$ref: "#/components/responses/Error"}

  /v1/profiles/{profile}/report:
    parameters:
      - $ref: "#/components/parameters/profile"
    get:
      operationId: getReport
      summary: A profile's totals. Reading resets nothing
      tags: [tcp]
      parameters: *report-parameters
      responses: *report-responses

  /v1/profiles/{profile}/stacks:
    parameters:
      - $ref: "#/components/parameters/profile"
    get:
      operationId: getStacks
      summary: A profile's kernel stacks. On TCP, only with StacksOverTCP=yes
      tags: [tcp]
      parameters:
        - $ref: "#/components/parameters/syscalls"
        - $ref: "#/components/parameters/exclude"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/pid"
        - $ref: "#/components/parameters/tid"
        - $ref: "#/components/parameters/comm"
        - $ref: "#/components/parameters/cgroup"
        - $ref: "#/components/parameters/container"
        - $ref: "#/components/parameters/unit"
        - $ref: "#/components/parameters/cpu"
        - $ref: "#/components/parameters/stack_event"
        - $ref: "#/components/parameters/pid_namespace"
        - {name: format, in: query, schema: {enum: [json, folded, svg, pprof], default: json}}
      responses:
        "200":
          description: The stacks
          content:
            application/json: {schema: {$ref: "#/components/schemas/Stacks"}}
            text/plain: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: "#/components/responses/Error"}

  /v1/profiles/{profile}/series:
    parameters:
      - $ref: "#/components/parameters/profile"
    get:
      operationId: getSeries
      summary: A configured profile's history as evenly spaced points, by default for the last hour
      tags: [tcp]
      parameters:
        - $ref: "#/components/parameters/syscalls"
        - $ref: "#/components/parameters/exclude"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/pid"
        - $ref: "#/components/parameters/tid"
        - $ref: "#/components/parameters/comm"
        - $ref: "#/components/parameters/cgroup"
        - $ref: "#/components/parameters/container"
        - $ref: "#/components/parameters/unit"
        - $ref: "#/components/parameters/cpu"
        - $ref: "#/components/parameters/pid_namespace"
        - {name: event, in: query, schema: {type: string}, description: By default the on-CPU cost.}
        - {name: step, in: query, schema: {enum: [10s, 1m, 10m, 2h]}}
        - {name: limit, in: query, schema: {type: integer, maximum: 64, default: 8}, description: The number of lines.}
      responses:
        "200":
          description: The series
          content: {application/json: {schema: {$ref: "#/components/schemas/Series"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/profiles/{profile}/trace:
    parameters:
      - $ref: "#/components/parameters/profile"
    get:
      operationId: getTrace
      summary: A line for each measured call, until the profile or the connection ends
      parameters:
        - name: over
          in: query
          schema: {type: array, items: {type: string}}
          example: [cpu-time=20us]
          description: EVENT=N. Only what costs more.
        - {name: quanta, in: query, schema: {type: boolean}, description: A line for each timeslice.}
        - $ref: "#/components/parameters/pid_namespace"
      responses:
        "200":
          description: One JSON object a line, each of this schema
          content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/TraceLine"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/profiles/{profile}/marks/{mark}:
    parameters:
      - $ref: "#/components/parameters/profile"
      - {name: mark, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9._-]+$"}}
    put:
      operationId: setMark
      summary: Set or move a zero point for `since` and `until`
      responses:
        "200":
          description: The mark
          content:
            application/json:
              schema:
                type: object
                required: [profile, name]
                properties: {profile: {type: string}, name: {type: string}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteMark
      summary: Remove a mark
      responses:
        "204": {description: It is gone}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: getMetrics
      summary: The configured profiles, for Prometheus. dashboards.md lists the metrics
      tags: [tcp]
      responses:
        "200":
          description: Prometheus's text format
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /:
    get:
      operationId: getPage
      summary: The web page
      tags: [tcp]
      responses:
        "200":
          description: The page
          content: {text/html: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /static/{file}:
    parameters:
      - {name: file, in: path, required: true, schema: {type: string}}
    get:
      operationId: getPageFile
      summary: A file of the web page. The names are not stable
      tags: [tcp]
      responses:
        "200":
          description: The file
          content:
            text/css: {schema: {type: string}}
            text/javascript: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

components:
  parameters:
    profile: {name: profile, in: path, required: true, schema: {type: string}, example: default}
    syscalls:
      {name: syscalls, in: query, schema: {type: string}, example: "read,%file", description: A set in strace's notation.}
    exclude: {name: exclude, in: query, schema: {type: string}, description: A set to leave out.}
    by:
      name: by
      in: query
      explode: false
      schema: {type: array, items: {$ref: "#/components/schemas/Key"}, default: [syscall]}
      description: The keys to split rows by. The profile must record these keys.
    since:
      name: since
      in: query
      schema: {type: string}
      example: 5m
      description: A mark, a duration, a time of day in the daemon's zone, or an RFC 3339 time.
    until: {name: until, in: query, schema: {type: string}, description: As for `since`.}
    events: {name: events, in: query, schema: {type: string}, description: Only these of the profile's events.}
    pid: {name: pid, in: query, explode: false, schema: {type: array, items: {type: integer}}}
    tid: {name: tid, in: query, explode: false, schema: {type: array, items: {type: integer}}}
    comm: {name: comm, in: query, schema: {type: array, items: {type: string}}}
    cgroup:
      {name: cgroup, in: query, schema: {type: array, items: {type: string}}, description: With those below it.}
    container:
      name: container
      in: query
      schema: {type: array, items: {type: string}}
      description: A container's name, or its leading namespace or namespace/pod. It adds to `cgroup` and `unit`.
    unit: {name: unit, in: query, schema: {type: array, items: {type: string}}, description: A systemd unit.}
    cpu: {name: cpu, in: query, schema: {type: string}, example: "0-3,8"}
    sort:
      name: sort
      in: query
      schema: {type: string}
      description: >-
        calls, errors, name, bytes, measured, switches, or EVENT with an optional .total, .mean, .p50, .p99
        or .max. The default is on-CPU cost.
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0}, description: Only the first rows.}
    hist: {name: hist, in: query, schema: {type: boolean}, description: Adds histograms.}
    thread_totals: {name: thread_totals, in: query, schema: {type: boolean}, description: Adds thread_totals.}
    stack_event:
      name: stack_event
      in: query
      schema: {type: string}
      description: cpu-clock, or the profile's own stack event, which is the default in a client's profile.
    pid_namespace:
      name: pid_namespace
      in: query
      schema: {type: integer}
      description: The inode of the caller's PID namespace, for a daemon that cannot see the caller.

  responses:
    Error:
      description: A refusal (4xx) or a fault (5xx)
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message]
                properties:
                  code: {type: string, examples: [unknown-syscall], description: Stable; for scripts.}
                  message: {type: string, description: For people.}

  schemas:
    Key: {enum: [syscall, thread, process, comm, cgroup, cpu, result, op, fdtype, container]}
    Abi: {enum: [x86_64, i386, x32, aarch64, arm]}
    Count: {type: number, minimum: 0, description: "Whole, but for the means of `pmusys stat -r`. It may pass 2^53."}
    Figure: {type: [number, "null"], description: Null is not known; it never stands for 0.}
    Id: {type: [integer, "null"]}
    Text: {type: [string, "null"]}
    Texts: {type: array, items: {type: string}}
    Measure:
      type: string
      pattern: "^(all|auto|none|[0-9]+)$"
      description: Every call, by budget, only stack samples, or one call in N.
    CallCount: {type: [number, "null"], minimum: 0, description: "A Count, or null where `measure` is none."}
    CounterStatus:
      enum: [counting, partial, not-counted, not-supported]
      description: All but the first come with a `reason`.
    Attr:
      type: object
      description: Of the event's perf_event_attr.
      required: [type, config]
      properties:
        type: {type: integer}
        config: &hex {type: string, pattern: "^0x[0-9a-f]+$"}
        config1: *hex
        config2: *hex
        pmu: {type: string, description: "The name of a PMU whose number, in `type` or `config`, is given out at boot."}
    Scope:
      type: object
      required: [description]
      properties:
        description: {type: string}
        syscalls: {type: string, description: Absent when it is all of them.}
    Host:
      type: object
      required: [name, kernel, arch, cpu, cpus]
      properties:
        name: {type: string}
        kernel: {type: string}
        arch: {type: string}
        cpu: {type: string}
        cpus: {type: integer}
    Lost:
      type: object
      required: [unpaired, table_full, probe_misses]
      properties:
        unpaired: {$ref: "#/components/schemas/Count", description: Measurements dropped for want of one end.}
        table_full: {$ref: "#/components/schemas/Count", description: Calls that found no room for their row.}
        probe_misses: {$ref: "#/components/schemas/Count", description: Counts are exact while this is 0.}
        causes:
          type: array
          description: The parts of unpaired. Absent when that is 0.
          items:
            type: object
            required: [of, cause, count, reason]
            properties:
              of: {enum: [calls, passes]}
              cause: {enum: [unseen-switch, unseen-end, probe-skipped, preempted, credentials]}
              count: {$ref: "#/components/schemas/Count"}
              reason: {type: string}

    Event:
      type: object
      required: [name, unit, status]
      properties:
        name: {type: string, description: "As it was typed, or its name=."}
        unit: {enum: [count, ns]}
        attr: {oneOf: [{$ref: "#/components/schemas/Attr"}, {type: "null"}]}
        status: {$ref: "#/components/schemas/CounterStatus"}
        reason: {type: string}
        meaning: {type: string, description: What a generic cache event counts on this CPU.}
        bias: {$ref: "#/components/schemas/Figure", description: The probe's overhead; subtracted from each call.}
        bias_cold: {$ref: "#/components/schemas/Figure", description: The same with cold caches.}
        bias_switch: {$ref: "#/components/schemas/Figure", description: Subtracted for each context switch.}
      if: {properties: {status: {not: {const: counting}}}}
      then: {required: [reason]}

    ListedEvent:
      type: object
      required: [name, aliases, kind, attr, status]
      properties:
        name: {type: string}
        aliases: {$ref: "#/components/schemas/Texts"}
        kind: {type: string}
        attr: {$ref: "#/components/schemas/Attr"}
        status: {$ref: "#/components/schemas/CounterStatus"}
        reason: {type: string}
        description: {type: string}

    Value:
      type: [object, "null"]
      description: One event in one row; null where it was not counted.
      required: [total, mean]
      properties:
        total: {type: number, description: Net of bias. It never falls while `instance` stays the same.}
        mean: {$ref: "#/components/schemas/Figure", description: Net of bias; null with no call.}
        raw_total: {$ref: "#/components/schemas/Figure"}
        near_bias: {type: boolean, description: The mean is within the error in the bias.}
        sampling_error:
          $ref: "#/components/schemas/Figure"
          description: Half the width of the 95% interval that call sampling puts on the mean.
        total_error: {$ref: "#/components/schemas/Figure", description: The same on the total.}
        coverage: {type: [number, "null"], minimum: 0, maximum: 1, description: Of the measured calls.}
        p50: {$ref: "#/components/schemas/Figure"}
        p99: {$ref: "#/components/schemas/Figure"}
        max: {$ref: "#/components/schemas/Figure"}
        per_byte: {$ref: "#/components/schemas/Figure"}
        histogram:
          type: [array, "null"]
          description: With `hist`; the buckets that hold calls, in rising order. Each ends just below `high`.
          items:
            type: object
            required: [low, high, calls]
            properties: {low: {type: number}, high: {type: number}, calls: {$ref: "#/components/schemas/Count"}}
        run_means: {type: array, items: {$ref: "#/components/schemas/Figure"}}
        run_totals: {type: array, items: {$ref: "#/components/schemas/Figure"}}

    Account:
      type: object
      description: CPU time in ns. The parts that are not null add up to the total.
      required: [samples, total, parts]
      properties:
        samples: {$ref: "#/components/schemas/Count"}
        total: {$ref: "#/components/schemas/Figure"}
        reason: {type: string, description: Why parts are null.}
        parts:
          type: object
          propertyNames: {enum: [user, syscalls, entry, faults, softirq, irq, workers, probe, other]}
          additionalProperties: {$ref: "#/components/schemas/Figure"}

    Stacks:
      type: object
      required: [event, unit, samples, total, items]
      properties:
        event: {type: string}
        unit: {enum: [count, ns]}
        samples: {$ref: "#/components/schemas/Count"}
        total: {$ref: "#/components/schemas/Count"}
        items:
          type: array
          items:
            type: object
            required: [root, frames, weight, samples]
            properties:
              root: {type: string, description: "A syscall, or a part of the account in brackets."}
              frames: {$ref: "#/components/schemas/Texts", description: From the handler to the leaf.}
              waker: {type: string, description: "For blocked-time: a command, or a word in parentheses."}
              weight: {$ref: "#/components/schemas/Count"}
              samples: {$ref: "#/components/schemas/Count"}

    History:
      type: object
      description: Of a window that history answers.
      required: [end, gaps, changes]
      properties:
        end: &time {type: string, format: date-time}
        gaps:
          type: array
          description: When nothing was measured, or stored.
          items: {type: object, required: [start, seconds], properties: {start: *time, seconds: {type: number}}}
        changes:
          type: array
          items:
            type: object
            required: [time, what, kernel]
            properties: {time: *time, what: {enum: [restart, reboot, kernel]}, kernel: {type: string}}
    Points:
      type: array
      description: The sum over each point. Null in a gap, or where it was not counted.
      items: {$ref: "#/components/schemas/Figure"}
    Line:
      type: object
      description: It has the members of the keys that the series is by.
      required: [calls, errors, total]
      properties:
        syscall: {type: string}
        abi: {$ref: "#/components/schemas/Abi"}
        comm: {type: string}
        cgroup: {type: string}
        container: {type: string}
        result: {type: string}
        other: {type: boolean, description: All that the other lines leave.}
        calls: {$ref: "#/components/schemas/Points"}
        errors: {$ref: "#/components/schemas/Points"}
        total: {$ref: "#/components/schemas/Points", description: Of the event.}
    Series:
      type: object
      required: [profile, event, unit, by, step, times, seconds, series, totals, history]
      properties:
        profile: {type: string}
        event: {type: string}
        unit: {enum: [count, ns]}
        by: {type: array, items: {$ref: "#/components/schemas/Key"}}
        step: {type: integer, description: Seconds between two points.}
        times: {type: array, items: {type: integer}, description: "The start of each point, in seconds since 1970."}
        seconds: {type: array, items: {type: number}, description: How much of each point was measured.}
        series: {type: array, items: {$ref: "#/components/schemas/Line"}}
        totals: {$ref: "#/components/schemas/Line"}
        history: {$ref: "#/components/schemas/History"}

    Row:
      type: object
      description: It has the members of the keys that the report is by.
      required: [calls, errors, measured, values]
      properties:
        syscall: {type: string, description: A number with no name is syscall_N.}
        abi: {$ref: "#/components/schemas/Abi"}
        region: {type: string, description: "With `syscall`, the row is of that call inside the region."}
        tid: {$ref: "#/components/schemas/Id"}
        pid: {$ref: "#/components/schemas/Id"}
        comm: {$ref: "#/components/schemas/Text"}
        cgroup: {$ref: "#/components/schemas/Text"}
        cpu: {$ref: "#/components/schemas/Id"}
        result: {$ref: "#/components/schemas/Text", description: "ok, an errno's name, or interrupted."}
        op: {$ref: "#/components/schemas/Text"}
        fdtype: {$ref: "#/components/schemas/Text"}
        container:
          $ref: "#/components/schemas/Text"
          description: "namespace/pod/container, Docker's or Podman's name, or else the unit."
        exited: {type: boolean, description: Of threads that are gone. In time its tid and pid become null.}
        other: {type: boolean, description: What did not fit in the table of rows.}
        estimated: {type: boolean, description: "Call sampling makes errnos, bytes and rows by other keys estimates."}
        calls: {$ref: "#/components/schemas/CallCount", description: Entries.}
        errors: {$ref: "#/components/schemas/CallCount"}
        run_errors: {type: array, items: {$ref: "#/components/schemas/CallCount"}, description: "From `pmusys stat -r`."}
        denied: {$ref: "#/components/schemas/CallCount", description: Refused by seccomp before entry.}
        interrupted: {$ref: "#/components/schemas/CallCount"}
        in_flight: {$ref: "#/components/schemas/CallCount"}
        lost: {$ref: "#/components/schemas/CallCount"}
        measured: {$ref: "#/components/schemas/CallCount"}
        switches: {$ref: "#/components/schemas/Figure"}
        bytes: {$ref: "#/components/schemas/Figure", description: For calls that read or write.}
        errnos:
          type: [object, "null"]
          description: Calls by the errno's name; null where they were not recorded.
          additionalProperties: {$ref: "#/components/schemas/Count"}
        values: {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
        account: {$ref: "#/components/schemas/Account", description: "By syscall alone, with 20 samples or more."}
        ratios: {type: object, additionalProperties: {$ref: "#/components/schemas/Figure"}}
        peak: {type: string, format: date-time, description: "From history: the step in which it took most CPU time."}
        versus:
          type: object
          description: The row in the earlier window, scaled to this one's length, for the event that is compared.
          required: [calls, mean, total, change, change_by_cost, cause]
          properties:
            calls: {$ref: "#/components/schemas/Figure"}
            mean: {$ref: "#/components/schemas/Figure"}
            total: {$ref: "#/components/schemas/Figure"}
            change: {$ref: "#/components/schemas/Figure", description: Of the total.}
            change_by_cost: {$ref: "#/components/schemas/Figure", description: The part of it that the mean makes.}
            cause: {enum: [calls, cost, new, gone, null]}

    Report:
      type: object
      description: Also what `pmusys query -j` and `pmusys stat -j` write, and `pmusys diff` reads.
      required: [format, profile, instance, host, window, by, events, rows, totals, scope_totals, lost, warnings]
      properties:
        format: {const: 1}
        profile: {type: string}
        instance: {type: string, description: It changes when the totals start again.}
        host: {$ref: "#/components/schemas/Host"}
        window:
          type: object
          required: [start, seconds]
          properties: {start: {type: string, format: date-time}, seconds: {type: number, minimum: 0}}
        history: {$ref: "#/components/schemas/History"}
        versus:
          type: object
          description: The earlier window.
          required: [kind, event, start, end, seconds, kernel]
          properties:
            kind: {enum: [previous, boot]}
            event: {type: string}
            start: *time
            end: *time
            seconds: {type: number}
            kernel: {type: string}
        scope: {$ref: "#/components/schemas/Scope"}
        measure: {$ref: "#/components/schemas/Measure"}
        runs: {type: integer, description: "From `pmusys stat -r`, whose figures are means over the runs."}
        boot: {type: string, description: "The kernel's boot ID. Only the client adds it."}
        command: {type: string, description: "From `pmusys stat`: the command that it ran."}
        delay: {type: number, description: "From `pmusys stat --delay`, in seconds."}
        per: {type: integer, description: "From `pmusys stat --per`: what the counts and totals were divided by."}
        by: {type: array, items: {$ref: "#/components/schemas/Key"}}
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        rows_omitted: {type: integer, description: By `limit`.}
        totals: {$ref: "#/components/schemas/Row", description: "The sum of the rows, omitted ones too."}
        regions: {type: array, items: {$ref: "#/components/schemas/Row"}}
        scope_totals:
          type: object
          description: All that the scope spent, in and out of syscalls, the probe included. The times off the CPU are null.
          additionalProperties: {$ref: "#/components/schemas/Figure"}
        scope_totals_estimated: {type: boolean}
        scope_net:
          type: object
          description: What the scope would have spent with no probe.
          additionalProperties:
            type: [object, "null"]
            required: [total, error]
            properties:
              total: {type: number}
              error: {type: number, minimum: 0, description: How far off `total` may be.}
              run_totals: {type: array, items: {$ref: "#/components/schemas/Figure"}, description: "From `pmusys stat -r`."}
        thread_totals:
          type: array
          items:
            type: object
            required: [tid, pid, comm, values]
            properties:
              tid: {$ref: "#/components/schemas/Id"}
              pid: {$ref: "#/components/schemas/Id"}
              comm: {$ref: "#/components/schemas/Text"}
              exited: {type: boolean}
              other: {type: boolean}
              estimated: {type: boolean}
              values:
                type: object
                additionalProperties:
                  type: [object, "null"]
                  required: [total]
                  properties: {total: {type: number}}
        account: {$ref: "#/components/schemas/Account"}
        stacks: {$ref: "#/components/schemas/Stacks"}
        lost: {$ref: "#/components/schemas/Lost"}
        warnings: {$ref: "#/components/schemas/Texts"}
        notes: {$ref: "#/components/schemas/Texts", description: What the figures leave out.}

    NewProfile:
      type: object
      description: Each kind of scope narrows the others, but `pids` and `tids` add up.
      properties:
        name: {type: string, description: Only root may choose it.}
        events: {$ref: "#/components/schemas/Texts"}
        syscalls: {$ref: "#/components/schemas/Texts"}
        exclude: {$ref: "#/components/schemas/Texts"}
        by: {type: array, items: {$ref: "#/components/schemas/Key"}, description: The keys to record.}
        pids: {type: array, items: {type: integer}, description: With their descendants.}
        tids: {type: array, items: {type: integer}}
        cgroups: {$ref: "#/components/schemas/Texts"}
        containers: {$ref: "#/components/schemas/Texts"}
        units: {$ref: "#/components/schemas/Texts"}
        comms: {$ref: "#/components/schemas/Texts"}
        cpus: {type: array, items: {type: [integer, string]}}
        regions: {$ref: "#/components/schemas/Texts"}
        measure: {oneOf: [{$ref: "#/components/schemas/Measure"}, {type: integer, minimum: 1}]}
        max_rows: {type: integer, minimum: 1}
        frequency: {type: integer, minimum: 0, description: Of stack samples. Without it the rate follows the load.}
        stack_event: {type: string, description: "An event, blocked-time, or auto for cycles where a counter is free."}
        from_exec: {type: boolean, description: The `pids` come into scope at their next execve.}
        strict: {type: boolean, description: An event that cannot be counted is an error.}
        pin: {type: boolean, default: false, description: For root; pin the counters if they get no room otherwise.}
        events_from: {type: integer, minimum: 1, description: "Events take counters as they fit, from this one."}
        idle_seconds: {type: integer, minimum: 1, description: It ends this long after its last request.}
        owner_exit: {type: boolean, description: It ends with the process that made it.}
        pid_namespace: {type: integer}

    Profile:
      type: object
      required: [name, configured, instance, start, seconds, scope, measure, by, events, calls, lost]
      properties:
        name: {type: string}
        configured: {type: boolean}
        owner: {$ref: "#/components/schemas/Id"}
        instance: {type: string}
        start: {type: string, format: date-time}
        seconds: {type: number}
        scope: {$ref: "#/components/schemas/Scope"}
        measure: {$ref: "#/components/schemas/Measure"}
        by: {type: array, items: {$ref: "#/components/schemas/Key"}}
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        calls: {$ref: "#/components/schemas/CallCount"}
        measured: {$ref: "#/components/schemas/CallCount"}
        rows: {type: integer}
        max_rows: {type: integer}
        marks: {type: integer}
        lost: {$ref: "#/components/schemas/Lost"}
        warnings: {$ref: "#/components/schemas/Texts"}
        idle_seconds: {$ref: "#/components/schemas/Id"}
        owner_exit: {type: boolean}

    Status:
      type: object
      required: [version, instance, uptime_seconds, host, counters, overhead, memory, warnings, profiles]
      properties:
        version: {type: string}
        instance: {type: string}
        pid: {$ref: "#/components/schemas/Id", description: Null over TCP.}
        uptime_seconds: {type: number}
        connections: {type: integer}
        listen: {$ref: "#/components/schemas/Text", description: The TCP address in use.}
        serves_stacks: {type: boolean, description: Whether this caller may read stacks.}
        history:
          type: [object, "null"]
          description: Null in a private daemon.
          required: [directory, on_disk, bytes, limit, start, reason]
          properties:
            directory: {$ref: "#/components/schemas/Text", description: "Null in memory, and over TCP."}
            on_disk: {type: boolean}
            bytes: {type: integer}
            limit: {type: integer}
            start: {$ref: "#/components/schemas/Text", description: Of the oldest stored step.}
            reason: {$ref: "#/components/schemas/Text", description: "What is wrong, if anything is."}
        reloads: {type: integer}
        reload_error: {$ref: "#/components/schemas/Text", description: Why the last reload failed.}
        host: {$ref: "#/components/schemas/Host"}
        attachment:
          enum: [tp_btf, tracepoint, none]
          description: How the programs on sys_enter and sys_exit are attached.
        counters:
          type: array
          items:
            type: object
            required: [name, attr, status]
            properties:
              name: {type: string}
              attr: {$ref: "#/components/schemas/Attr"}
              status: {$ref: "#/components/schemas/CounterStatus"}
              reason: {type: string}
              holders: {$ref: "#/components/schemas/Texts", description: The profiles that use it.}
        overhead:
          type: object
          description: The first six are shares of all CPU time over the last seconds; the last four, ns a call or a switch.
          properties:
            budget: {$ref: "#/components/schemas/Figure"}
            total: {$ref: "#/components/schemas/Figure"}
            floor: {$ref: "#/components/schemas/Figure"}
            counting: {$ref: "#/components/schemas/Figure"}
            switching: {$ref: "#/components/schemas/Figure", description: The part of counting that goes to context switches.}
            measuring: {$ref: "#/components/schemas/Figure"}
            calls_per_second: {$ref: "#/components/schemas/Figure"}
            switches_per_second: {$ref: "#/components/schemas/Figure"}
            measured_per_second: {$ref: "#/components/schemas/Figure"}
            floor_ns: {$ref: "#/components/schemas/Figure"}
            counting_ns: {$ref: "#/components/schemas/Figure"}
            switch_ns: {$ref: "#/components/schemas/Figure"}
            measuring_ns: {$ref: "#/components/schemas/Figure"}
        memory:
          type: object
          properties:
            maps_bytes: {$ref: "#/components/schemas/Figure"}
            resident_bytes: {$ref: "#/components/schemas/Figure"}
        warnings: {$ref: "#/components/schemas/Texts"}
        profiles: {type: array, items: {$ref: "#/components/schemas/Profile"}}

    TraceLine:
      oneOf:
        - $ref: "#/components/schemas/TraceStart"
        - $ref: "#/components/schemas/TraceCall"
        - $ref: "#/components/schemas/TraceQuantum"
        - $ref: "#/components/schemas/TraceLost"
        - $ref: "#/components/schemas/TraceEnd"
    TraceStart:
      type: object
      description: The first line. The trace is recording.
      required: [type, profile, events]
      properties:
        type: {const: start}
        profile: {type: string}
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    TraceCall:
      type: object
      required: [type, time, tid, pid, comm, cpu, syscall, abi, args, return, result, switches, weight, values]
      properties:
        type: {const: call}
        time: {type: string, format: date-time}
        tid: {$ref: "#/components/schemas/Id"}
        pid: {$ref: "#/components/schemas/Id"}
        comm: {type: string}
        cpu: {type: integer}
        syscall: {type: string}
        abi: {$ref: "#/components/schemas/Abi"}
        args: {type: array, items: *hex, minItems: 6, maxItems: 6}
        path: {type: string}
        path_hex: {type: string, description: "The path's bytes, if they are not UTF-8."}
        file: {type: string, description: What the descriptor refers to.}
        file_hex: {type: string}
        return: {type: [integer, "null"]}
        result: {type: string, description: "ok, an errno's name, interrupted or no-return."}
        switches: {type: integer}
        weight: {type: integer, description: The calls that this one stands for under call sampling.}
        values: {type: object, additionalProperties: {$ref: "#/components/schemas/Figure"}}
    TraceQuantum:
      type: object
      description: One stay on a CPU. Its length is its cpu-time.
      required: [type, time, tid, pid, comm, cpu, ended, weight, values]
      properties:
        type: {const: quantum}
        time: {type: string, format: date-time}
        tid: {$ref: "#/components/schemas/Id"}
        pid: {$ref: "#/components/schemas/Id"}
        comm: {type: string}
        cpu: {type: integer}
        ended: {enum: [blocked, preempted, exited, running]}
        weight: {type: integer}
        values: {type: object, additionalProperties: {$ref: "#/components/schemas/Figure"}}
    TraceLost:
      type: object
      description: Lines that a slow reader missed since the last such line.
      required: [type, records]
      properties: {type: {const: lost}, records: {type: integer}}
    TraceEnd:
      type: object
      description: The last line, once the profile has ended.
      required: [type, records, lost]
      properties: {type: {const: end}, records: {type: integer}, lost: {type: integer}}
