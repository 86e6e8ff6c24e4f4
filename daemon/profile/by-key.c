/* Rows by the other keys, and filtered rows. Each finer row is scaled as its slot is, so that a breakdown
 * adds up to the exact count, and goes to the line that has the keys that were asked for. */

#include "daemon/bpf/tasks.h"
#include "daemon/profile/build.h"

#define RANK_LEADER (1U << 17)

/* The kernel gives the rows in no order, so each waits in a queue while its line is fetched. */
#define QUEUE_STEP 2
#define QUEUE_LENGTH (QUEUE_STEP * SHEET_FETCH_STEPS)

/* A row's owner, as the viewer knows it. */
typedef struct Owner {
    uint32_t tid;
    uint32_t pid;
    char comm[COMM_SIZE + 1];
    CgroupName cgroup;
} Owner;

/* A row on its way to a line. */
typedef struct Addition {
    Sheet *sheet; /* NULL for none */
    RowKey key;   /* of the line */
    uint32_t hash;
    Owner owner;
    Scale scale;
    Row row;
} Addition;

typedef struct Projection {
    Build *build;
    StringList cgroups; /* of the filter */
    bool translates;    /* the viewer is in another PID namespace */
    TaskList tasks;
    bool wanted[SLOTS];
    bool thinned[SLOTS];
    double factors[SLOTS];
    double sign;
    Addition queue[QUEUE_LENGTH];
    size_t queued; /* ever */
} Projection;

static void projection_done(Projection *projection) {
    string_list_done(&projection->cgroups);
    task_list_done(&projection->tasks);
}

/* Only a task that is alive can be looked up, and its number may have gone to another. */
static void translate(const TaskList *tasks, const RowKey *key, Owner *owner) {
    const TaskEntry *thread = task_list_find(tasks, key->tid);
    const TaskEntry *process = task_list_find(tasks, key->pid);

    owner->tid = thread && thread->thread == key->thread ? thread->tid : 0;
    owner->pid = process && process->process_start == key->process_start ? process->pid : 0;
}

static Owner owner_of(const Projection *projection, const RowKey *key) {
    const Build *build = projection->build;
    Owner owner = {.tid = key->tid, .pid = key->pid};

    if (projection->translates)
        translate(&projection->tasks, key, &owner);
    memcpy(owner.comm, key->comm, COMM_SIZE);
    if (key->cgroup != 0 && ((build->filters | build->report->rows.keys) & KEY_BIT(KEY_CGROUP)))
        owner.cgroup = cgroups_name(build->profile->engine->cgroups, key->cgroup);
    return owner;
}

static bool is_within_any(const char *path, const StringList *tops) {
    for (size_t i = 0; path && i < tops->count; i++)
        if (cgroup_path_is_within(path, tops->items[i]))
            return true;
    return false;
}

static bool passes_filters(const Projection *projection, const RowKey *key, const Owner *owner) {
    const ReportQuery *query = projection->build->query;

    if (key->kind & ROW_OTHER)
        return projection->build->filters == 0;
    return (query->pids.count + query->tids.count == 0 || id_list_contains(&query->pids, owner->pid) ||
            id_list_contains(&query->tids, owner->tid)) &&
           (query->cpus.count == 0 || id_list_contains(&query->cpus, key->cpu)) &&
           (query->comms.count == 0 || string_list_contains(&query->comms, owner->comm)) &&
           (projection->cgroups.count == 0 || is_within_any(owner->cgroup.path, &projection->cgroups));
}

static void project_who(KeyMask keys, const RowKey *from, const Owner *owner, RowKey *key) {
    const bool by_thread = keys & KEY_BIT(KEY_THREAD);

    if (by_thread || (keys & KEY_BIT(KEY_PROCESS))) {
        key->thread = by_thread ? from->thread : 0;
        key->pid = from->pid;
        key->process_start = from->process_start;
        /* What was folded further than the key goes by what it has left. */
        const bool is_nameless = from->pid == 0 && from->process_start == 0;
        key->kind = by_thread || is_nameless ? from->kind : 0;
        if (is_nameless)
            memcpy(key->comm, from->comm, COMM_SIZE);
    }
    if (keys & KEY_BIT(KEY_COMM))
        memcpy(key->comm, from->comm, COMM_SIZE);
    if (keys & KEY_BIT(KEY_CGROUP))
        key->cgroup = owner->cgroup.identity;
    if (keys & KEY_BIT(KEY_CPU))
        key->cpu = from->cpu;
}

static RowKey project(const Build *build, KeyMask keys, const RowKey *from, const Owner *owner) {
    const bool by_syscall = keys & KEY_BIT(KEY_SYSCALL);
    const bool is_region = from->slot >= SLOT_REGION && from->slot != SLOT_QUANTUM;
    RowKey key = {.slot = is_region || by_syscall ? from->slot : 0};

    if (from->kind & ROW_OTHER) {
        key.kind = ROW_OTHER;
        return key;
    }
    project_who(keys, from, owner, &key);
    if (is_region && by_syscall)
        key.op = from->op;
    if (keys & KEY_BIT(KEY_RESULT))
        key.result = from->result;
    if (keys & KEY_BIT(KEY_FDTYPE))
        key.fdtype = from->fdtype;
    /* An operation's number means nothing without its call. */
    if ((keys & KEY_BIT(KEY_OP)) &&
        probe_config(build->profile->engine->probe)->rules[from->slot].op_argument >= 0) {
        key.slot = from->slot;
        key.op = from->op;
        key.kind |= ROW_HAS_OP;
    }
    return key;
}

static int label(Line *line, KeyMask keys, const RowKey *from, const Owner *owner) {
    const bool by_leader = !(keys & KEY_BIT(KEY_THREAD)) || from->thread == 0;
    const bool is_leader = from->thread != 0 ? from->tid == from->pid : from->renames != 0;
    const uint32_t rank = (by_leader && is_leader ? RANK_LEADER : 0) + from->renames + 1;

    if (rank > line->comm_rank) {
        line->comm_rank = rank;
        line->tid = owner->tid;
        line->pid = owner->pid;
        memcpy(line->comm, owner->comm, sizeof(line->comm));
    }
    if (line->cgroup || !owner->cgroup.path || !(keys & KEY_BIT(KEY_CGROUP)))
        return 0;
    line->cgroup = strdup(owner->cgroup.path);
    return line->cgroup ? 0 : -ENOMEM;
}

static int finish_addition(const Projection *projection, const Addition *addition) {
    const Build *build = projection->build;
    const Row *row = &addition->row;
    const RowKey *from = &row->key;
    if (!addition->sheet)
        return 0;

    Line *line = sheet_line(addition->sheet, &addition->key);
    if (!line)
        return -ENOMEM;
    row_add(line->row, row, addition->sheet->rows.columns, addition->scale);
    line->estimated |= projection->thinned[from->slot];
    line->has_bytes |= probe_config(build->profile->engine->probe)->rules[from->slot].flags & RULE_BYTES;
    line->has_errnos =
        !(addition->key.kind & ROW_OTHER) && (build->profile->breakdown.records & RECORD_RESULT);
    if (line->has_errnos && row->count.errors > 0 &&
        line_add_errno(line, from->result, row->count.errors * addition->scale.count) < 0)
        return -ENOMEM;
    return label(line, addition->sheet->keys, from, &addition->owner);
}

static int add_to_sheet(Projection *projection, Sheet *sheet, const Row *row, const Owner *owner,
                        Scale scale) {
    Addition *addition = &projection->queue[projection->queued++ % QUEUE_LENGTH];
    if (finish_addition(projection, addition) < 0)
        return -ENOMEM;

    addition->sheet = sheet;
    addition->key = project(projection->build, sheet->keys, &row->key, owner);
    if (sheet == &projection->build->report->whole)
        addition->key.kind = 0;
    addition->hash = row_key_hash(&addition->key);
    addition->owner = *owner;
    addition->scale = scale;
    memcpy(&addition->row, row, row_bytes(sheet->rows.columns));

    for (unsigned step = 0; step < SHEET_FETCH_STEPS; step++) {
        const size_t age = 1 + (size_t)step * QUEUE_STEP;
        const Addition *waiting =
            &projection->queue[(projection->queued + QUEUE_LENGTH - age) % QUEUE_LENGTH];
        if (waiting->sheet)
            sheet_prefetch(waiting->sheet, waiting->hash, step);
    }
    return 0;
}

static int finish_queue(const Projection *projection) {
    for (size_t i = 0; i < QUEUE_LENGTH; i++)
        if (finish_addition(projection, &projection->queue[(projection->queued + i) % QUEUE_LENGTH]) < 0)
            return -ENOMEM;
    return 0;
}

static int add_scaled(Projection *projection, const Row *row, Scale scale) {
    Report *report = projection->build->report;
    const unsigned slot = row->key.slot;
    const Owner owner = owner_of(projection, &row->key);

    if (!passes_filters(projection, &row->key, &owner))
        return 0;
    if (slot == SLOT_QUANTUM && report->has_threads &&
        add_to_sheet(projection, &report->threads, row, &owner, scale) < 0)
        return -ENOMEM;
    return build_needs_finer(projection->build, slot)
               ? add_to_sheet(projection, sheet_for(report, slot), row, &owner, scale)
               : 0;
}

static int add_row(void *userdata, const Row *row) {
    Projection *projection = userdata;
    const double factor = projection->sign * projection->factors[row->key.slot];
    return projection->wanted[row->key.slot]
               ? add_scaled(projection, row, (Scale){projection->sign, factor, factor})
               : 0;
}

static int add_rows(Projection *projection, const RowSet *rows, double sign) {
    projection->sign = sign;
    FOR_EACH_ROW(row, rows)
        if (add_row(projection, row) < 0)
            return -ENOMEM;
    return 0;
}

/* The calls of a slot that no finer row can hold, because they were not measured to their end. */
static int add_remainder(Projection *projection, const Row *slot) {
    Row rest = {.key = {.slot = slot->key.slot, .kind = ROW_OTHER}, .count = slot->count};

    rest.count.in_flight = MAX(rest.count.in_flight, 0);
    if (slot->sum.weight > 0) {
        rest.count.calls = rest.count.in_flight + rest.count.lost;
        rest.count.errors = 0;
        rest.count.interrupted = 0;
    }
    return add_scaled(projection, &rest, SCALE_PLUS);
}

static int add_all(Projection *projection) {
    const Span *span = &projection->build->span;

    projection->sign = 1;
    int r = span->until ? add_rows(projection, &span->until->rows, 1)
                        : breakdown_visit(&span->profile->breakdown, projection->wanted, add_row, projection);
    FOR_EACH_ROW(row, &span->slots) {
        if (r < 0 || !projection->wanted[row->key.slot])
            continue;
        r = row->key.kind & ROW_OTHER ? add_row(projection, row) : add_remainder(projection, row);
    }
    if (r == 0 && span->since)
        r = add_rows(projection, &span->since->rows, -1);
    return r < 0 ? r : finish_queue(projection);
}

/* Returns whether any slot needs its finer rows. */
static bool choose_slots(Projection *projection) {
    const Build *build = projection->build;
    bool any = false;

    FOR_EACH_ROW(row, &build->span.slots) {
        const unsigned slot = row->key.slot;
        if (row->key.kind != 0 || !build->wanted[slot] ||
            !(build_needs_finer(build, slot) || (slot == SLOT_QUANTUM && build->report->has_threads)))
            continue;
        projection->wanted[slot] = true;
        projection->thinned[slot] = row_is_thinned(row);
        projection->factors[slot] = row_factor(row);
        any = true;
    }
    return any;
}

static int prepare_owners(Projection *projection, Error *error) {
    const Build *build = projection->build;
    const Profile *profile = build->profile;
    const Viewer *viewer = &build->query->viewer;

    for (size_t i = 0; i < build->query->cgroups.count; i++) {
        AUTO_FREE char *path = NULL;
        const int r =
            cgroups_normalize(profile->engine->cgroups, build->query->cgroups.items[i], &path, error);
        if (r < 0)
            return r;
        if (!cgroups_knows(profile->engine->cgroups, path))
            return error_set(error, ENOENT, "no-such-cgroup", "there is no cgroup %.400s", path);
        if (string_list_add(&projection->cgroups, path) < 0)
            return error_no_memory(error);
    }

    const KeyMask numbered = KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_PROCESS);
    projection->translates =
        !profile_shares_pids(profile, viewer) &&
        (build->report->has_threads || ((build->filters | build->report->rows.keys) & numbered));
    if (!projection->translates || viewer->anonymous)
        return 0;
    return task_list_read(profile->engine->probe, profile->scope.pid_namespace,
                          pid_namespace_from_inode(viewer->pid_namespace), &projection->tasks, error);
}

int build_finer_lines(Build *build, Error *error) {
    CLEANUP(projection_done) Projection projection = {.build = build};

    int r = prepare_owners(&projection, error);
    if (r < 0 || !choose_slots(&projection))
        return r;
    r = add_all(&projection);
    return r < 0 ? error_set(error, -r, "no-memory", "cannot read the profile's rows: %s", strerror(-r)) : 0;
}
