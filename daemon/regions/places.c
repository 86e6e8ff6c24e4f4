#include "daemon/regions/places.h"

bool places_contain(const Places *places, uint64_t offset) {
    for (size_t i = 0; i < places->count; i++)
        if (places->items[i].offset == offset)
            return true;
    return false;
}

void places_add(Places *places, Place place) {
    if (places_contain(places, place.offset))
        return;
    if (places->count < ARRAY_SIZE(places->items))
        places->items[places->count++] = place;
    else
        places->overflowed = true;
}
