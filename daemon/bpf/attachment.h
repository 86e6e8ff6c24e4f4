#pragma once

#include "daemon/bpf/probe.h"
#include "daemon/regions/region.h"

/* A region's uprobes or kprobes, and the site that they count in. */
typedef struct Attachment Attachment;

/* Fails with "limit" when all region sites are taken. */
int attachment_new(Probe *probe, unsigned profile, const Region *region, Attachment **ret, Error *error);
void attachment_free(Attachment *attachment);
unsigned attachment_site(const Attachment *attachment);
