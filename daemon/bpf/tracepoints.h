#pragma once

#include "daemon/bpf/probe.h"

/* Attaches every program but those of regions. */
int tracepoints_attach(Probe *probe, Error *error);
/* How the syscall programs are attached, in libbpf's words: "tp_btf" or "tracepoint". */
const char *tracepoints_attachment(const Probe *probe);
/* The most users that any of the three hot tracepoints has besides the probe. */
unsigned tracepoints_other_users(const Probe *probe);
