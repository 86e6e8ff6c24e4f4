#pragma once

/* Kernel addresses to the names of their functions. No address goes further than this. */

#include "daemon/bpf/probe.h"
#include "daemon/stacks/classify.h"

typedef struct Symbols Symbols;

/* NULL when out of memory. */
Symbols *symbols_new(const Probe *probe);
void symbols_free(Symbols *symbols);

/* The name lives as long as `symbols`. It is "[unknown]" if there is none, or no room for it. */
Frame symbols_find(Symbols *symbols, uint64_t address);
/* Forgets where modules and BPF programs are, since others may take their place. */
void symbols_forget_loaded(Symbols *symbols);
