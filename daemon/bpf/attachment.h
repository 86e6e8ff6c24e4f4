#pragma once

#include "daemon/bpf/probe.h"
#include "daemon/regions/region.h"

/* A region's probes, and the site that they count in. */
typedef struct Attachment Attachment;

/* Fails with "limit" when all region sites are taken. */
int attachment_new(Probe *probe, unsigned profile, const Region *region, Attachment **ret, Error *error);
/* For the calibration's two regions. A BPF program is then the one that does nothing. */
int attachment_new_hidden(Probe *probe, unsigned number, const Region *region, Attachment **ret,
                          Error *error);
/* Takes the probes out. The site keeps what it has counted. */
void attachment_disarm(Attachment *attachment);
void attachment_free(Attachment *attachment);
DEFINE_CLEANUP(Attachment, attachment_free)
unsigned attachment_site(const Attachment *attachment);
