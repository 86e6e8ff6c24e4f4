#pragma once

#include "daemon/regions/binary.h"
#include "daemon/regions/line-copies.h"
#include "daemon/regions/places.h"

/* Adds the places for the chosen rows. The line of a loop has code that runs at every turn, and such a row
 * gives way to the instructions by which the loop is entered. */
void loops_add_places(const Binary *binary, const Binary *debug, Dwarf_Die *unit, const LineRows *rows,
                      Places *places);
