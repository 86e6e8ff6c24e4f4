pmusys(1)

# NAME

pmusys - what each system call costs in cycles, instructions and cache misses

# SYNOPSIS

*pmusys query* [_OPTION_...] [_SYSCALL_...]++
*pmusys stat* [_OPTION_...] [_SYSCALL_...] [*--* _COMMAND_...]++
*pmusys top* [_OPTION_...] [_SYSCALL_...]++
*pmusys trace* [_OPTION_...] [_SYSCALL_...] [*--* _COMMAND_...]++
*pmusys watch* [_OPTION_...] [_SYSCALL_...] *--every* _EVENT_=_N_++
*pmusys mark* [_OPTION_...] _NAME_++
*pmusys compare* [_OPTION_...] [_SYSCALL_...] *--* _OLD_... *:::* _NEW_...++
*pmusys diff* [_OPTION_...] _BEFORE.json_ _AFTER.json_++
*pmusys diff* [_OPTION_...] _BEFORE.json_... *--vs* _AFTER.json_...++
*pmusys status* [_OPTION_...]++
*pmusys list* [_OPTION_...] [*events*|*syscalls*|*classes*|*programs*] [_WORD_]++
*pmusys doctor* [_OPTION_...]

# DESCRIPTION

*pmusys* asks *pmusysd*(8), which reads performance counters at the entry and
exit of system calls. When no daemon runs, *stat*, *compare*, *top* and *trace*
start a private one, which takes root and ends with them.

A _SYSCALL_ is written as for *strace*(1): a name (*openat*), a list
(*read,write*), a class (*%file*) or a regular expression (*/^epoll*). Short
options mean what they mean to *perf-stat*(1). *pmusys* _COMMAND_ *--help*
lists the options that a command takes.

# COMMANDS

*query*
	Shows a running profile's totals, or its history. One syscall's name gives a page
	about it: each event's total, mean and percentiles, and its calls by
	result, operation, kind of descriptor and command, as far as the profile
	records those. Anything else gives a table.

*stat*
	Measures in a profile of its own, and then shows the table. See *TARGETS*.

*top*
	Shows rates live, by syscall, process, cgroup, command, thread or container.
	Enter opens a row, Tab changes the rows, and *?* lists the other keys.

*trace*
	Prints a line as each call returns: when it began, the thread, each event's
	net count, the arguments, the first path, what the descriptor refers to, and
	the result. A terminal
	narrower than 140 columns shows only cycles, CPU time and the events that
	were named. A slow reader never holds up the workload: records are dropped,
	and the output says how many. The calls of *pmusys* and its daemon are left
	out. See *TARGETS*.

*watch*
	Prints a line each time a running profile's total passes another _N_,
	counted from now or from a mark. It asks the daemon every 25 ms. If more
	than 10,000 steps pass between two looks, only the last gets a line.

*mark*
	Sets or moves a zero point for *--since*. It resets nothing, so other
	readers see no change. A name has letters, digits, ".", "-" and "\_", and
	must not read as a duration. After a restart, a mark is a time in history.

*compare*
	Runs two commands in turns, and shows what *diff* would. After one warm-up
	run of each, it runs pairs in random order, under one calibration, until each
	rule of *--fail-over* is decided or *--max-runs* is reached. The default rule
	is *cpu-time=5%*. A signal stops it early, and it judges the pairs that it has.

	After each pair it bounds the change. A rule is broken once the lower bound is
	over the limit, and kept once the upper bound is within it. The bounds allow
	for stopping early: for a change that is right at the limit, the chance of a
	failure is at most 1%, and of a pass 5%. They come from t-tests, which
	decide a steady count in three pairs, and a sign test, which disturbed runs do
	not blind. A cost that only a few runs pay may not come up in the pairs.

	The commands read from _/dev/null_ and their output is dropped, except for the
	end of the standard error of one that fails. The results go to standard output.
	It holds two of the daemon's profiles.

*diff*
	Compares two reports that were saved with *-j*. It gives each row's change
	in calls, mean and total; threads and processes are paired by their names.
	An asterisk marks a change that the spread of the runs of *stat -r* does not
	explain: Welch's test at 1%, with Holm's correction for the number of rows.
	With one run the noise is unknown, and it says so. It warns when the hosts,
	events or keys differ. A machine that was busier during one report reads as
	a change, which *compare* avoids. *-* is standard input.

	With *--vs*, each side may have several reports, and the spread between them is
	the noise. That is the way to compare kernels: save one report in each of
	several boots. If the sides are from different boots and one side has only one,
	the noise between boots is unknown. A cost that varies then gets no asterisk.

	The line *(all)* is the sum of the syscalls, and *(scope)* is the whole
	workload, in and out of syscalls and net of the probe. A row whose cost fell
	while the share of its calls that fail rose by a point or more reads *more
	errors*, never *cheaper*. If a report has no *scope_net*, as those of earlier
	versions do not, only the bias is subtracted from *(scope)* on both sides, and
	its noise is taken from *(all)*.

*status*
	Shows the daemon's profiles, counters, losses and overhead.

*list*
	Shows the events that really count on this machine, the syscalls, their
	classes, or for root the loaded BPF programs. It needs no daemon.

*doctor*
	Checks the kernel, privileges and the PMU, measures a process whose counts
	are known, says what the syscall tracepoints cost, and gives the fix for what
	fails. It needs no daemon. It exits with 0 if *pmusys* can measure, 77 if that
	takes more privilege, or else 69.

	With *--verify* it instead compares what *pmusys* measures of some calls with
	an untraced counter, and exits with 1 if a figure is off. That takes root.

# TARGETS

*stat*, *compare* and *trace* measure a _COMMAND_ from its *execve*(2) until its last
descendant has ended. With *-a*, *-p*, *-t*, *-G*, *--unit*, *--container* or *-C* they
measure that target instead, for as long as the command runs. With no command they go on
until the targets of *-p* and *-t* have exited, *--duration* has passed or a
signal comes. With no target at all they measure every process.

Under *stat* and *trace* the command keeps its standard streams, and the results go
to standard error.
SIGINT, SIGTERM, SIGQUIT and SIGHUP are passed on to it; after one of them, its
descendants are no longer awaited. If *--duration*, *--interval-count* or
*--count* ends the measurement first, the command gets SIGTERM. If the daemon
dies, the command runs on.

# OPTIONS

## Scope

These choose what *stat*, *compare* and *trace* measure, and narrow what *query*, *top* and
*watch* show. Each kind narrows the others, but *-p* and *-t* add up.

*-e*, *--event* _EVENTS_
	Events as *perf*(1) writes them: *cycles*, *LLC-load-misses*,
	*instructions:k*, *r01a3*, *msr/tsc/*. The default, *auto*, is cycles,
	instructions, cache-references and cache-misses; without a PMU it adds tsc
	and page-faults. Tables show tsc only when it is named, since it repeats CPU
	time. *cpu-time*, *wall-time*, *blocked-time* and *runnable-time* are always
	there. The first and the last two add up to *wall-time*.

*--exclude* _SET_
	Leaves these syscalls out.

*-p*, *--pid* _PIDS_
	These processes. When measuring, also their descendants and the threads
	that they start later.

*-t*, *--tid* _TIDS_
	These threads.

*-G*, *--cgroup* _CGROUPS_
	These cgroups, such as */system.slice*, and those below them.

*--unit* _UNITS_
	The cgroups of these systemd units. *query* also finds one that has exited.

*--container* _NAMES_
	These containers, as *--by container* names them. Under Kubernetes a name may
	also be _NAMESPACE_ or _NAMESPACE_/_POD_. *-G*, *--unit* and *--container* add up.

*--comm* _NAME_
	Threads with this name. May be repeated.

*-C*, *--cpu* _CPUS_
	These CPUs, such as *0-3,8*.

*-a*, *--all-cpus*
	Every process.

*--profile* _NAME_
	The running profile to use, in place of *default*.

*--since* _WHEN_, *--until* _WHEN_
	Only what came after, or before, a mark, a duration ago such as *5m*, a time
	of day such as *14:30*, or a date and time such as *2026-12-31T14:30:00Z*. With
	no zone, a time is local. These read the service's history, which has rows and
	filters by syscall, comm, cgroup, container and result, in steps of 10 s or
	more. A mark of the running profile has all keys. *watch* takes only *--since*,
	and no duration.

*--versus* *previous*|*boot*
	*query* ranks what changed against the window of the same length before, by
	syscall, command and container; or against the boot before, by syscall. It
	says whether the calls or the cost of a call changed. A table has the first 20
	rows unless *--limit* is given.

## Measuring

*--measure* *all*|*auto*|_N_|*none*
	Reads the counters for every call (the default), for as many as the
	daemon's overhead budget allows, or for one call in _N_. Calls and errors
	are exact either way. *none* takes only stack samples: it gives CPU time with
	its error, counts nothing, and adds no cost to a call.

*-r*, *--repeat* _N_
	Runs _N_ times and shows the means. In JSON each value also has
	*run_means* and *run_totals*, which *diff* needs. More events than there are
	counters are spread over the runs.

*--max-runs* _N_
	*compare* gives up after _N_ runs of each command: 200 by default, from 3 to
	1000.

*--prepare* _CMD_
	*compare* runs this in *sh*(1) before each run, unmeasured. Its *$1* is *old*
	or *new*.

*-D*, *--delay* _TIME_
	*stat* and *compare* leave out the start of each run, such as *2s*. A bare number
	is milliseconds. *--duration* counts from there. A run that ends sooner is an
	error.

*--duration* _TIME_
	Stops after this long, such as *500ms* or *10s*.

*--region* _NAME_=_SPEC_
	Also measures a stretch of code. May be repeated. _SPEC_ is
	_BINARY_:_FUNCTION_, _BINARY_:_FILE_:_LINE_.._FILE_:_LINE_,
	_BINARY_:*usdt*:_PROVIDER_:_BEGIN_..*usdt*:_PROVIDER_:_END_,
	*kernel*:_FUNCTION_ or *bpf*:_PROGRAM_.

*--strict*
	Fails if an event cannot be counted, or stops being counted.

*--over* _EVENT_=_N_
	*trace* keeps only what costs more, such as *cpu-time=20us* or
	*cycles=50k*. The kernel does the filtering. With several, passing one is
	enough.

*--quanta*
	*trace* prints a line for each timeslice (a thread's stay on a CPU), with why
	it ended: blocked, preempted or exited, or running if the trace ended first.

*--every* _EVENT_=_N_
	The step of *watch*. _EVENT_ may also be *calls*, *errors* or *bytes*.

*--count* _K_
	*watch* and *trace* exit after _K_ lines.

*--fail-over* [_SYSCALL_:|*scope:*]_EVENT_[*.mean*|*.total*]=_PERCENT_
	*diff* exits with 1 if the figure rose by more than this. If the runs show that
	the rise may be noise, the rule is *undecided* (in JSON, *noise*) and does not
	fail. The default is *.total*, of all syscalls together. _SYSCALL_ may be a
	set or a region, and _EVENT_ may be *calls* or *errors*.

	A rule on the total of *cpu-time* or of a counter that names no syscall also
	judges the whole workload, and fails if either figure does. *scope:* judges
	only the whole workload, and *all:* only the syscalls. A rule that cannot be
	judged is an error. May be repeated. *compare* takes the same rules.

*--delete*
	*mark* removes the mark.

## Rows

*--by* _KEYS_
	The keys to split rows by: any of *syscall* (the default), *thread*, *process*,
	*comm*, *cgroup*, *container* (_NAMESPACE_/_POD_/_CONTAINER_, Docker's or Podman's
	name, or else the unit), *cpu*, *result* (ok or the errno), *op* (of futex, ioctl,
	fcntl and the like) and *fdtype* (file, pipe, tcp and so on). A running
	profile has only the keys of its *By=*.

*--per-thread*
	*--by thread,syscall*, and all that each thread spent, in and out of
	syscalls. CSV has only the rows.

*--per* _N_
	Divides the counts, the totals and the account by _N_ operations, so that ways
	of doing the same work can be set side by side. A saved report keeps its _N_,
	and *diff* compares such reports even if they differ in it.

*--sort* _COLUMN_
	*calls*, *errors*, *name*, *bytes*, *measured*, *switches*, or an event with
	*.total* (the default), *.mean*, *.p50*, *.p99* or *.max*. Without it, rows
	are in the order of cycles, or of CPU time where cycles are not counted; *mean*,
	*p50*, *p99* and *max* alone are of that event too.

*--limit* _ROWS_
	Only the first rows.

*--hist*
	Histograms of the cost of a call, for the events of *-e*.

*-I*, *--interval-print* _MS_
	Shows each interval by itself. It holds two of the profile's marks.

*--interval-count* _N_
	Stops after _N_ intervals.

## Stacks

*stat* and *query* take these. A timer samples kernel stacks; see _stacks.md_.

*-g*, *--stacks*
	For each syscall, the hottest call paths and the top functions. With *-j*, the
	report holds all stacks. With *compare*, or *diff* of such reports, the functions
	whose cost per call changed most.

*--stack-event* _EVENT_
	Weighs stacks by an event that can overflow, by *cpu-time*, or by
	*blocked-time*, which also names each sleep's waker. For *stat* the default is
	cycles where a counter is free, and otherwise CPU time. For *query* the
	profile must have it as its *StackEvent=*.

*-F*, *--freq* _HZ_
	*stat* samples this often on each CPU: 997 by default, from 10 to 10000, and
	to 1000 for a user other than root. With 0 it takes no samples.

*--folded*
	Writes lines of _SYSCALL_;_FRAME_;...;_LEAF_ _WEIGHT_ in place of the table.

*--flamegraph* _FILE_, *--pprof* _FILE_
	Also write the stacks as an SVG flame graph, or as a profile for pprof.

## Output

*-j*, *--json*
	JSON, one object a line. A report is the same object that the socket
	serves, with the boot ID and the command line of what *stat* ran.
	Each line of a trace has a *type*: *start*, *call*, *quantum*,
	*lost* or *end*.

*-x*, *--field-separator* _SEP_
	CSV with a header row and every column, in counts, nanoseconds and bytes.
	Text that a spreadsheet would take for a formula gets an apostrophe.

*--markdown*
	*compare* and *diff* write Markdown, for a pull request.

*-o*, *--output* _FILE_
	Writes to this file. *-* is standard output.

*--socket* _PATH_
	The daemon's socket. *private* starts a private daemon even if another runs.

*-h*, *--help*
	Shows the command's options.

# TABLES

A table drops columns rather than wrap; events of *-e* that find no room follow
in another table. An event that cannot be counted is
explained once, above it. Control characters and invalid UTF-8 in names and
paths are shown as escapes.

*CPU ... = user 34% + ...*
	The account: all CPU time of the scope, divided by stack samples.

*SHARE*
	The row's share of the cost of all rows.

*CYC/CALL, CPU/CALL...*
	The mean for a call, net of the probe's overhead.

*NOISE*
	With *-r*, that mean's standard deviation between runs. In *diff*, the
	standard error of its change.

*PEAK*
	From history: the 10 s in which the row took the most CPU time.

*CHANGE*, *CAUSE*
	With *--versus*: how the row's cost changed, and whether most of that came from
	its *calls* or the *cost* of a call, or the row is *new* or *gone*.

*DENIED*
	Calls that seccomp refused, which are not in CALLS.

*+/-*
	The 95% interval that call sampling puts on the mean.

*BIAS*
	The probe's overhead, which was subtracted from each call.

*OF-SCOPE*
	The call's share of all that the scope spent, in and out of syscalls.

*~*
	Within the error of subtracting the probe's overhead.

*<not counted>*
	The counter was valid for none of the row's calls.

# EXIT STATUS

With a _COMMAND_, *stat* and *trace* exit with its status, or with 128 plus the
signal that killed it; under *-r*, with that of the first run that failed. A
command that *pmusys* itself stopped counts as 0. They exit with 125 if *pmusys*
fails, 126 if the command cannot be run and 127 if it is not found.

*compare* exits with 0 within the limits, 1 if a rule was broken, and 2 if none was
but one is undecided. It exits with 125 if a command, *--prepare* or *pmusys* fails,
and with 126 and 127 as above.

Otherwise:

*0*
	Success.

*1*
	*diff*: a rule of *--fail-over* was broken.

*64*
	A mistake in the command line, or an unknown name.

*65*
	A file cannot be read or written.

*69*
	No daemon, or it cannot do what was asked.

*77*
	Not permitted.

*128+N*
	*watch --count*: signal N came before the last line.

# ENVIRONMENT

*PMUSYS_SOCKET*
	The default for *--socket*, in place of _/run/pmusys/pmusysd.sock_.

*PMUSYSD*
	The program to start as a private daemon.

*COLUMNS*
	The width of tables that do not go to a terminal. Unset, it has no limit.

*NO_COLOR*
	Turns off colour and bold.

# EXAMPLES

```
pmusys query openat
pmusys query %file --by comm,syscall
pmusys query --since 5m --by syscall,comm,container
pmusys query --since 14:30 --until 14:35 --versus previous
pmusys stat openat -e cycles,cache-misses -- make -j8
pmusys stat openat -g --flamegraph openat.svg -- make -j8
pmusys stat -p 1234 --per-thread --duration 10s
pmusys trace openat --over cpu-time=20us --unit nginx
pmusys compare -g -- ./old input ::: ./new input
pmusys diff old-boot*.json --vs new-boot*.json
pmusys diff before.json after.json --fail-over read:cycles.mean=5%
```

# SEE ALSO

*pmusysd*(8), *pmusysd.conf*(5), *perf-stat*(1), *strace*(1)

The pages _guide.md_, _events.md_, _regions.md_ and _history.md_ of the documentation
have worked examples, the grammar of events, and more on regions and history.
