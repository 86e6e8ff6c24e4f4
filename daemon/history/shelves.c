#include "daemon/history/shelves.h"

#include <inttypes.h>
#include <string.h>

#define SHELF_BYTES_MIN 512
#define STEP_BYTES_MAX (INT64_C(64) << 20)

DEFINE_CLEANUP(sqlite3_blob, sqlite3_blob_close)

void shelves_forget(Shelves *shelves) {
    for (size_t i = 0; i < ARRAY_SIZE(shelves->queues); i++)
        buffer_done(&shelves->queues[i].free);
    *shelves = (Shelves){0};
}

/* 0 at the end. */
static int64_t next_id(const char **list) {
    char *end;
    const int64_t id = strtoll(*list, &end, 10);

    *list = end;
    return id;
}

static int compare_ids(const void *a, const void *b) {
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Sorted, and with a 0. */
static int find_used(const Database *database, Buffer *ids) {
    CLEANUP(statement_done) Statement step = statement_new(database, "SELECT shelves FROM steps", NO_NUMBERS);

    buffer_add_bytes(ids, (const char *)&(int64_t){0}, sizeof(int64_t));
    while (statement_next(&step)) {
        const char *list = statement_text(&step, 0);
        for (int64_t id; (id = next_id(&list)) != 0;)
            buffer_add_bytes(ids, (const char *)&id, sizeof(id));
    }
    if (ids->failed)
        return -ENOMEM;
    qsort(ids->data, ids->length / sizeof(int64_t), sizeof(int64_t), compare_ids);
    return statement_result(&step);
}

int shelves_survey(Shelves *shelves, const Database *database) {
    static const char sql[] = "SELECT id, tier, length(bytes) FROM shelves ORDER BY id";
    CLEANUP(buffer_done) Buffer used = {0};

    int r = shelves->is_known ? 0 : find_used(database, &used);
    if (shelves->is_known || r < 0)
        return r;

    CLEANUP(statement_done) Statement row = statement_new(database, sql, NO_NUMBERS);
    while (r == 0 && statement_next(&row)) {
        const Shelf shelf = {statement_number(&row, 0), statement_number(&row, 2)};
        const uint64_t tier = (uint64_t)statement_number(&row, 1);
        if (tier > TIERS || shelf.id <= 0)
            r = -EBADMSG;
        else if (!bsearch(&shelf.id, used.data, used.length / sizeof(int64_t), sizeof(int64_t),
                          compare_ids)) {
            buffer_add_bytes(&shelves->queues[tier].free, (const char *)&shelf, sizeof(shelf));
            shelves->free_bytes += shelf.size;
        }
    }
    r = r ?: statement_result(&row);
    if (r < 0)
        shelves_forget(shelves);
    shelves->is_known = r == 0;
    return r;
}

static bool take_free(Shelves *shelves, ShelfQueue *queue) {
    if (queue->next == queue->free.length / sizeof(Shelf))
        return false;
    queue->open = ((const Shelf *)queue->free.data)[queue->next++];
    queue->used = 0;
    shelves->free_bytes -= queue->open.size;
    return true;
}

int shelves_delete_free(Shelves *shelves, const Database *database) {
    int r = shelves_survey(shelves, database);

    for (ShelfQueue *queue = shelves->queues; queue < shelves->queues + ARRAY_SIZE(shelves->queues); queue++)
        while (r == 0 && take_free(shelves, queue))
            r = database_run(database, "DELETE FROM shelves WHERE id = ?", NUMBERS(queue->open.id));
    shelves_forget(shelves);
    return r;
}

static int add_shelf(const Database *database, unsigned tier, int64_t size, ShelfQueue *queue) {
    const int r =
        database_run(database, "INSERT INTO shelves VALUES(NULL, ?, zeroblob(?))", NUMBERS(tier, size));

    queue->open = (Shelf){sqlite3_last_insert_rowid(database->handle), size};
    queue->used = 0;
    return r;
}

static int open_shelf(const Database *database, int64_t id, bool for_writing, sqlite3_blob **ret) {
    const int code = sqlite3_blob_open(database->handle, "main", "shelves", "bytes", id, for_writing, ret);
    return code == SQLITE_ERROR ? -EBADMSG : database_errno(code); /* there is no such row */
}

int shelves_write(Shelves *shelves, const Database *database, unsigned tier, const Buffer *bytes,
                  Buffer *list, Placing *ret) {
    ShelfQueue *queue = &shelves->queues[tier];
    int r = shelves_survey(shelves, database);

    *ret = (Placing){.size = (int64_t)bytes->length};
    for (int64_t done = 0; r == 0 && done < ret->size;) {
        CLEANUP(sqlite3_blob_closep) sqlite3_blob *blob = NULL;
        if (queue->used == queue->open.size && !take_free(shelves, queue))
            r = add_shelf(database, tier, MAX(ret->size - done, SHELF_BYTES_MIN), queue);

        const int64_t size = MIN(ret->size - done, queue->open.size - queue->used);
        r = r ?: open_shelf(database, queue->open.id, true, &blob);
        r = r ?: database_errno(sqlite3_blob_write(blob, bytes->data + done, (int)size, (int)queue->used));
        ret->skip = list->length == 0 ? queue->used : ret->skip;
        buffer_printf(list, "%s%" PRId64, list->length > 0 ? " " : "", queue->open.id);
        queue->used += size;
        done += size;
    }
    ret->shelves = buffer_text(list);
    return r ?: list->failed ? -ENOMEM : 0;
}

int shelves_read(const Database *database, const Placing *placing, Buffer *bytes) {
    const char *list = placing->shelves;
    int64_t skip = placing->skip;
    int r = 0;

    if (skip < 0 || placing->size <= 0 || placing->size > STEP_BYTES_MAX)
        return -EBADMSG;
    buffer_clear(bytes);
    char *out = buffer_reserve(bytes, (size_t)placing->size);
    if (!out)
        return -ENOMEM;
    for (int64_t done = 0; r == 0 && done < placing->size; skip = 0) {
        CLEANUP(sqlite3_blob_closep) sqlite3_blob *blob = NULL;
        r = open_shelf(database, next_id(&list), false, &blob);
        const int64_t size = r < 0 ? 0 : MIN(placing->size - done, sqlite3_blob_bytes(blob) - skip);
        r = r
                ?: size <= 0 ? -EBADMSG
                             : database_errno(sqlite3_blob_read(blob, out + done, (int)size, (int)skip));
        done += size;
    }
    buffer_advance(bytes, r == 0 ? (size_t)placing->size : 0);
    return r;
}
