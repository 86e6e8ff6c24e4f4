pmusysd.conf(5)

# NAME

pmusysd.conf - configuration of pmusysd

# SYNOPSIS

_/etc/pmusys/pmusysd.conf_++
_/etc/pmusys/pmusysd.conf.d/\*.conf_

# DESCRIPTION

*pmusysd*(8) reads the main file, then the drop-ins in the order of their names,
then its *--set* options. *pmusysd --print-config* shows the result, and
*systemctl reload pmusysd* applies it.

The syntax is that of *systemd.syntax*(7): sections, _Key_=_Value_ lines, comment
lines that start with *#* or *;*, and a backslash at the end of a line to
continue it. A file is UTF-8, of at most 1 MiB, with any line endings. Keys and
the words Daemon and Profile may be in any letter case.

A later assignment replaces an earlier one, but those of a list add up. An empty
assignment gives the default again, unless its key says otherwise.

Commas or spaces separate the items of a list. Single or double quotes keep the
spaces in an item; a comma always separates. There are no escapes, so a cgroup's
name is written as the file system shows it.

Unlike systemd, pmusysd skips nothing. An unknown key or name, a comment after a
value, or a continued line that swallows the next key is an error that gives the
file and the line.

# [DAEMON]

*Group=*
	The name or number of the group that may use the socket, beside root. Empty
	means none. The default is *pmusys*, the one group that need not exist. Under
	systemd, set *SocketGroup=* of *pmusysd.socket* to the same.

*Listen=*
	_ADDRESS_:_PORT_ for read-only TCP, such as *127.0.0.1:9464* or *[::]:9464*.
	It has no authentication. Port 0 takes a free one, which the log names. Off by
	default.

*AllowedHosts=*
	A list of names that TCP clients may use for this machine. Addresses,
	*localhost* and its host name are always allowed.

*StacksOverTCP=*
	*yes* lets TCP clients, and so the web page, read kernel stacks. The default is
	*no*.

*OverheadBudget=*
	The limit on the share of all CPU time that *Measure=auto* spends on
	measuring, the daemon's part included. The tracepoints and the counting of
	calls come on top. The default is *0.5%*.

*ConnectionTimeout=*
	How long a connection may be idle, from *1s* to *24h*. The default is *60s*.

*StateDirectory=*
	The full path of the folder for history, which the daemon makes and locks. The
	default is the unit's, _/var/lib/pmusys_. With no folder, history is kept in
	memory. Under systemd, add any other folder to the unit's *ReadWritePaths=*.

*HistorySize=*
	The most that history's files may take together, from *4M* to *64G*. The oldest
	steps make room. *0* keeps history in memory. The default is *256M*.

# [PROFILE NAME]

A profile is a set of events, measured over a scope. Up to 8 run at once, those
of clients among them. The one named *default* always exists. Each profile starts
from the defaults below, not from *default*. A name has up to 63 letters, digits,
dots, hyphens and underscores.

*Events=*
	A list of events as perf writes them; see *pmusys list events*. The default,
	*auto*, is cycles, cache-misses, instructions and cache-references, as far as
	they fit with a counter left free for others. Where there is no PMU it is also
	tsc and page-faults. cpu-time, wall-time, blocked-time and runnable-time are
	always measured.

*Measure=*
	Which calls have their counters read: *all*, _N_ for one in _N_ at random, or
	*auto*, the default, for as many as *OverheadBudget=* allows. These count
	every call. *none* uses only the stack sampler, which gives CPU time by
	syscall, command, cgroup and CPU, but no counts, means or events. While every
	profile has it, no syscall tracepoint is attached.

*By=*
	A list of the keys to record beside the syscall: *thread*, *process*, *comm*,
	*cgroup*, *container*, *cpu*, *result*, *op*, *fdtype*. thread also gives process,
	comm and cgroup; cgroup and container give each other.
	Empty means none. The default is *thread,result,op*.

*MaxRows=*
	The size of the table of rows by those keys, up to 1048576. What does not fit
	goes to a row named (other). The default is *65536*.

*StackSampler=*
	*no* takes no stack samples, so the profile has no stacks, and its account no
	parts. The default is *yes*: under 100 a second on a busy CPU, under 10 on an
	idle one, and none on a nohz_full one.

*StackEvent=*
	Also keeps stacks weighted by this: *blocked-time*, or an event that can
	overflow. Empty by default.

*CgroupLabels=*
	*yes* splits the profile's metrics by cgroup and container, which *By=* must
	give. The default is *no*.

## Scope

These are lists. One that is empty, as all are by default, leaves nothing out;
each of the others narrows the scope.

*Syscalls=*, *Exclude=*
	The syscalls to take and to leave out, as for *strace*(1): names, classes
	such as *%file*, and regular expressions such as */^epoll*.

*Pids=*
	Up to 1024 running processes, with their descendants, present and future.

*Cgroups=*
	Up to 64 paths in the cgroup v2 tree, with the cgroups below them. One that
	does not exist yet, or is made anew, is measured once it is there.

*Comms=*
	Up to 16 command names as the kernel keeps them, of at most 15 bytes.

*CPUs=*
	Numbers and ranges, such as *0-3,8*. Other CPUs get no counter.

# EXAMPLE

_/etc/pmusys/pmusysd.conf.d/db.conf_:

```
[Daemon]
Listen=127.0.0.1:9464

[Profile db]
Events=cycles,LLC-load-misses
Cgroups=/system.slice/postgresql.service
Exclude=futex,/^epoll
```

# SEE ALSO

*pmusys*(1), *pmusysd*(8)
