#pragma once

/* Each cgroup has a label, which says what container it is in. A runtime may write the name only after it has
 * made the cgroup, so a label can start with a stand-in. It changes at most once, and is then settled. */

#include <stdbool.h>
#include <stdint.h>

typedef struct Container Container;

typedef struct Label {
    const char *path;
    Container *container; /* NULL when out of memory */
    Container *stand_in;
    uint64_t settled_ns; /* UINT64_MAX until then */
    uint64_t due_ns;     /* of the next lookup */
    unsigned n_lookups;
    bool is_rootless;
    struct Label *prev; /* among the unsettled */
    struct Label *next;
} Label;

/* Zero is an empty set. It holds nothing once its labels are done. */
typedef struct Labels {
    Container *containers;
    Label *unsettled;
    uint64_t due_ns;  /* no lookup is due before this */
    uint64_t paid_ns; /* by when the past lookups for users are within their share of the time */
} Labels;

/* `path` must outlive the label, and the label must not move. `parent` may be NULL. */
void label_init(Labels *labels, Label *label, const char *path, const Label *parent, uint64_t now_ns);
void label_done(Labels *labels, Label *label);
/* Looks again for the names that are due. */
void labels_settle(Labels *labels, uint64_t now_ns);

/* The name holds as long as the label. It is NULL, and the identity 0, when out of memory. */
const char *label_name(const Label *label);
uint64_t label_identity_at(const Label *label, uint64_t at_ns);
/* NULL when no label has that identity. */
const char *labels_name_of(const Labels *labels, uint64_t identity);
