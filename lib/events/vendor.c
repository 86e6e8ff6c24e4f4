#include "lib/events/vendor.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

static bool library_ready(void) {
    /* Later calls return the first one's result. */
    return pfm_initialize() == PFM_SUCCESS;
}

static pfm_pmu_type_t model_type(pfm_pmu_t model, int *ret_first_event) {
    pfm_pmu_info_t info = {.size = sizeof(info)};
    if (pfm_get_pmu_info(model, &info) != PFM_SUCCESS || !info.is_present)
        return PFM_PMU_TYPE_UNKNOWN;
    if (ret_first_event)
        *ret_first_event = info.first_event;
    return info.type;
}

/* The model of Intel's architectural events is there on all of its CPUs. */
bool vendor_knows_cpu(void) {
    for (pfm_pmu_t model = PFM_PMU_NONE; library_ready() && model < PFM_PMU_MAX; model++)
        if (model != PFM_PMU_INTEL_X86_ARCH && model_type(model, NULL) == PFM_PMU_TYPE_CORE)
            return true;
    return false;
}

/* libpfm4 also has names of its own for the kernel's generic events, and for tracepoints. */
static int check_origin(const char *text) {
    pfm_event_info_t info = {.size = sizeof(info)};
    const int index = pfm_find_event(text);
    if (index < 0 || pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
        return index == PFM_ERR_NOTFOUND || index == PFM_ERR_INVAL ? -ENOENT : 0;

    const pfm_pmu_type_t type = model_type(info.pmu, NULL);
    if (type == PFM_PMU_TYPE_UNCORE)
        return -EXDEV;
    return type == PFM_PMU_TYPE_CORE ? 0 : -ENOENT;
}

int vendor_encode(const char *text, VendorCode *ret, const char **ret_cause) {
    const int r = library_ready() ? check_origin(text) : -ENOENT;
    if (r < 0)
        return r;

    struct perf_event_attr attr = {0};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof(argument)};
    const int result = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    if (result != PFM_SUCCESS) {
        *ret_cause = pfm_strerror(result);
        return -EINVAL;
    }

    *ret = (VendorCode){attr.type, attr.config, attr.config1, attr.exclude_user, attr.exclude_kernel};
    return 0;
}

static int visit_event(int index, VendorVisitor visit, void *context) {
    pfm_event_info_t event = {.size = sizeof(event)};
    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return 0;

    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;

        char name[256];
        snprintf(name, sizeof(name), "%s:%s", event.name, mask.name);
        const int r = visit(name, mask.desc, context);
        if (r < 0)
            return r;
        has_masks = true;
    }
    return has_masks ? 0 : visit(event.name, event.desc, context);
}

int vendor_each(VendorVisitor visit, void *context) {
    if (!library_ready())
        return 0;

    for (pfm_pmu_t model = PFM_PMU_NONE; model < PFM_PMU_MAX; model++) {
        int index = -1;
        if (model_type(model, &index) != PFM_PMU_TYPE_CORE)
            continue;

        for (; index >= 0; index = pfm_get_event_next(index)) {
            const int r = visit_event(index, visit, context);
            if (r < 0)
                return r;
        }
    }
    return 0;
}
