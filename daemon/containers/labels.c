#include "daemon/containers/labels.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "daemon/containers/identity.h"
#include "daemon/containers/runtimes.h"
#include "lib/util/clock.h"

/* A name is looked up at once, and then after pauses that double: for about a minute in all. */
#define FIRST_PAUSE_NS (125 * NS_PER_MS)
#define LOOKUPS_MAX 10
/* Any user can make cgroups that look like containers. Their lookups get a 50th of the time, which they may
 * save up for a while. */
#define USERS_SHARE 50
#define USERS_SAVINGS_NS (5 * NS_PER_SECOND)

struct Container {
    UT_hash_handle hh;
    uint64_t identity;
    unsigned n_labels;
    char name[];
};

static Container *find(const Labels *labels, uint64_t identity) {
    Container *container;
    HASH_FIND(hh, labels->containers, &identity, sizeof(identity), container);
    return container;
}

/* NULL when out of memory. */
static Container *hold(Labels *labels, const char *name) {
    Container *container = find(labels, identity_of(name));

    if (!container) {
        container = calloc(1, sizeof(Container) + strlen(name) + 1);
        if (!container)
            return NULL;
        container->identity = identity_of(name);
        stpcpy(container->name, name);
        HASH_ADD(hh, labels->containers, identity, sizeof(container->identity), container);
        if (!container->hh.tbl) {
            free(container);
            return NULL;
        }
    }
    container->n_labels++;
    return container;
}

static void release(Labels *labels, Container *container) {
    if (labels->containers && container && --container->n_labels == 0) {
        HASH_DEL(labels->containers, container);
        free(container);
    }
}

static bool is_due(const Labels *labels, const Label *label, uint64_t now_ns) {
    return label->due_ns <= now_ns && (!label->is_rootless || labels->paid_ns <= now_ns);
}

/* Returns whether `name` is now final. */
static bool look_up(Labels *labels, Label *label, const Layout *layout, ContainerName *name,
                    uint64_t now_ns) {
    const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    CLEANUP(tree_done) Tree host = tree_open(host_root_path());
    const bool is_found = container_look_up(&host, layout, name);

    if (label->is_rootless)
        labels->paid_ns = MAX(labels->paid_ns, now_ns - MIN(now_ns, USERS_SAVINGS_NS)) +
                          (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * USERS_SHARE;
    label->due_ns = now_ns + (FIRST_PAUSE_NS << label->n_lookups);
    return ++label->n_lookups == LOOKUPS_MAX || is_found;
}

static bool is_settled(const Label *label) {
    return label->settled_ns != UINT64_MAX;
}

void label_init(Labels *labels, Label *label, const char *path, const Label *parent, uint64_t now_ns) {
    const Layout layout = layout_of(path);
    ContainerName name;

    *label = (Label){.path = path, .is_rootless = layout.user != 0};
    if (layout_has_runtime(&layout) && parent && parent->container && is_settled(parent) &&
        layout.top < strlen(path)) {
        label->container = hold(labels, parent->container->name);
        return;
    }

    container_name_by_path(path, &layout, &name);
    if (layout_has_runtime(&layout) &&
        !(is_due(labels, label, now_ns) && look_up(labels, label, &layout, &name, now_ns))) {
        label->settled_ns = UINT64_MAX;
        DL_APPEND(labels->unsettled, label);
    }
    label->container = hold(labels, name.text);
}

void label_done(Labels *labels, Label *label) {
    if (!is_settled(label))
        DL_DELETE(labels->unsettled, label);
    release(labels, label->container);
    release(labels, label->stand_in);
}

static void look_again(Labels *labels, Label *label, uint64_t now_ns) {
    const Layout layout = layout_of(label->path);
    ContainerName name;

    snprintf(name.text, sizeof(name.text), "%s", label_name(label) ?: label->path);
    if (!look_up(labels, label, &layout, &name, now_ns))
        return;
    DL_DELETE(labels->unsettled, label);
    label->settled_ns = now_ns;
    label->stand_in = label->container;
    label->container = hold(labels, name.text);
}

void labels_settle(Labels *labels, uint64_t now_ns) {
    if (now_ns < labels->due_ns)
        return;
    labels->due_ns = now_ns + FIRST_PAUSE_NS;

    for (Label *label = labels->unsettled, *next; label; label = next) {
        next = label->next;
        if (is_due(labels, label, now_ns))
            look_again(labels, label, now_ns);
    }
}

const char *label_name(const Label *label) {
    return label->container ? label->container->name : NULL;
}

uint64_t label_identity_at(const Label *label, uint64_t at_ns) {
    const Container *container =
        label->stand_in && at_ns < label->settled_ns ? label->stand_in : label->container;
    return container ? container->identity : 0;
}

const char *labels_name_of(const Labels *labels, uint64_t identity) {
    const Container *container = find(labels, identity);
    return container ? container->name : NULL;
}
