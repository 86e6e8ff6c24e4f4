#pragma once

#include "daemon/bpf/probe.h"

/* Attaches every program but those of regions. */
int tracepoints_attach(Probe *probe, Error *error);
/* Whether the syscall programs are on the classic tracepoints, rather than tp_btf. */
bool tracepoints_are_classic(const Probe *probe);
/* The same as a word: "tracepoint" or "tp_btf". */
const char *tracepoints_attachment(const Probe *probe);
/* The most users that any of the three hot tracepoints has besides the probe. */
unsigned tracepoints_other_users(const Probe *probe);
