#pragma once

#include "client/output/output.h"

/* `pmusys doctor --verify`. Returns as Command.run does. */
int verify_show(Output *output, Error *error);
