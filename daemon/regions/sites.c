#include "daemon/regions/sites.h"

bool sites_contain(const Sites *sites, uint64_t offset) {
    for (size_t i = 0; i < sites->count; i++)
        if (sites->items[i].offset == offset)
            return true;
    return false;
}

void sites_add(Sites *sites, RegionSite site) {
    if (sites_contain(sites, site.offset))
        return;
    if (sites->count < ARRAY_SIZE(sites->items))
        sites->items[sites->count++] = site;
    else
        sites->overflowed = true;
}
