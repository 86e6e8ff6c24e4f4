pmusysd(8)

# NAME

pmusysd - measure what each system call costs, and serve the figures

# SYNOPSIS

*pmusysd* [*--config* _FILE_] [*--socket* _PATH_] [*--set* _KEY_=_VALUE_]...
\[*--check*|*--print-config*]

# DESCRIPTION

*pmusysd* reads performance counters at the entry and exit of system calls, with
a BPF probe. It keeps the sums in memory and their history on disk, and serves them to *pmusys*(1) and to
dashboards as HTTP on a Unix socket. It needs BTF and the BPF features of Linux 6.1, and
root or the capabilities of its unit. From Linux 7.2 it also needs tracefs, either
at _/sys/kernel/tracing_ or through a mount of its own that nobody else sees.

It stays in the foreground, and needs neither systemd nor a file. With no
configuration it runs one profile, *default*, over the whole machine. The socket
answers only once measuring has begun. Nothing of the probe outlasts the
process, however it ends.

It logs to the journal if standard error goes there, and otherwise to standard
error. Under systemd it takes its sockets from *pmusysd.socket*, reports when it
is ready, and feeds the watchdog. An inherited TCP socket is served read-only.

# OPTIONS

*--config* _FILE_
	Read _FILE_, which must exist, and then _FILE_.d/\*.conf. See
	*pmusysd.conf*(5).

*--socket* _PATH_
	Serve on this socket, which gets mode 0660 and the group of *Group=*. One
	that a dead daemon left behind is replaced. If a daemon still listens there,
	it is left running and this one exits.

*--set* _KEY_=_VALUE_
	Replace a key of [Daemon] or [Profile default], after every reload too. It
	may be repeated; for one key, the last value counts.

*--check*
	Check the configuration, and exit. It needs no privilege. Whether the
	processes and CPUs exist shows only when the configuration is applied.

*--print-config*
	The same, but print the configuration as it is understood: the files,
	*--set* and the defaults together.

*--reload* _PID_
	Sends that daemon SIGHUP, and waits for the outcome. It exits with 78 if the
	reload failed. *systemctl reload* runs this.

*--private* _FD_
	Serve on this inherited listening socket, with no configuration and no
	profile, and only the user who started it. It logs nothing but errors. This
	is how *pmusys* measures when no daemon runs.

*--inspect* *doctor*|*events* [_WORD_]
	Write the JSON behind *pmusys doctor* or *pmusys list*, and exit.

*-h*, *--help*; *-V*, *--version*
	Print the help or the version, and exit.

# SIGNALS

*SIGHUP*
	Reload the configuration. Profiles that did not change keep their totals,
	and so do those that clients made. If anything in the new configuration
	fails, the old one keeps running, and the log and *pmusys status* say why.

*SIGTERM*, *SIGINT*
	Stop. The live totals are lost, and history stays.

# EXIT STATUS

*0*
	It was stopped by a signal, or the check passed.

*64*
	A bad command line.

*69*
	It cannot run here: the kernel has no BTF or refuses the probe, or the socket
	or the port is taken. See *pmusys doctor*.

*77*
	It lacks a privilege.

*78*
	A bad configuration.

# ENVIRONMENT

*STATE_DIRECTORY*
	The folder for history, unless *StateDirectory=* names one. systemd sets it.

*PMUSYS_HOST_ROOT*
	Where the host's files are mounted, for a daemon in a container. The names of
	containers are read from below it. The default is _/_.

*PMUSYS_KALLSYMS*
	Where kernel regions look names up, in place of _/proc/kallsyms_. The service sets it,
	because its sandbox masks that file.

*PMUSYS_DEBUG*
	If 1, prints what the kernel said when the probe does not load.

# FILES

_/etc/pmusys/pmusysd.conf_, _/etc/pmusys/pmusysd.conf.d/\*.conf_
	The default configuration. Neither need exist.

_/run/pmusys/pmusysd.sock_
	The default socket.

_/var/lib/pmusys/history.db_
	The service's history.

# EXAMPLES

Measure every call of one service, without systemd or a file:

```
# pmusysd --socket /run/db.sock --set Measure=all \\
    --set Cgroups=/system.slice/postgresql.service &
# pmusys query --socket /run/db.sock
```

# SEE ALSO

*pmusys*(1), *pmusysd.conf*(5)

The manual that comes with pmusys describes the API in _api.md_, and the access
rules in _security.md_.
