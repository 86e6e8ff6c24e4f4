#pragma once

/* History: what the configured profiles measured, in steps of time. docs/history.md says what it promises. */

#include "daemon/history/recorder.h"
#include "daemon/profile/profile-set.h"

/* Start with zero, which keeps none. */
typedef RecorderPool History;

/* Opens the folder ("" for none), and starts recording the configured profiles that are new. A failure is
 * told to the engine's handler, and stops nothing. */
void history_configure(History *history, sd_event *loop, ProfileSet *set, const char *folder, uint64_t limit);
/* After the profiles are gone. */
void history_done(History *history);
