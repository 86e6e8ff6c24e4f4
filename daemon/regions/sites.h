#pragma once

#include <stdbool.h>

#include "daemon/regions/region.h"

#define bad_region(error, ...) error_set(error, EINVAL, "bad-region", __VA_ARGS__)

/* The places in a file where a region begins, or ends. Zero is empty. */
typedef struct Sites {
    RegionSite items[REGION_SITES_MAX];
    size_t count;
    bool overflowed;
} Sites;

/* Adds the site unless it is there already. */
void sites_add(Sites *sites, RegionSite site);
bool sites_contain(const Sites *sites, uint64_t offset);
