#pragma once

#include "daemon/bpf/probe.h"

/* Attaches the programs that follow tasks and cgroups as they come and go. They stay. */
int tracepoints_attach_rare(Probe *probe, Error *error);
/* These are about the three hot tracepoints, which every call and switch on the machine pays for. */
int tracepoints_attach(Probe *probe, Error *error);
void tracepoints_detach(Probe *probe);
bool tracepoints_are_attached(const Probe *probe);
/* Whether the syscall programs are on the classic tracepoints, rather than tp_btf. */
bool tracepoints_are_classic(const Probe *probe);
/* The same as a word: "tracepoint", "tp_btf" or "none". */
const char *tracepoints_attachment(const Probe *probe);
/* The most users that any of the three hot tracepoints has besides the probe. */
unsigned tracepoints_other_users(const Probe *probe);
