#include "daemon/history/prune.h"

/* Free shelves may take this much beyond the room. */
#define ROOM_WITH_FREE 1.08

static int read_used_bytes(const Database *database, int64_t *ret) {
    return database_read_number(database,
                                "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
                                "pragma_freelist_count, pragma_page_size",
                                ret);
}

/* All else goes with its last step, so the steps make room for it in proportion. */
static int room_for_steps(const Database *database, Shelves *shelves, double *ret) {
    int64_t steps = 0;
    int64_t used = 0;

    const int r = shelves_survey(shelves, database) ?: read_used_bytes(database, &used)
                      ?: database_read_number(database, "SELECT sum(bytes) FROM steps WHERE run != 0", &steps);
    *ret = (double)database->room * (double)steps / (double)MAX(used - shelves->free_bytes, 1);
    return r;
}

/* A step's age is the time that 'default', which always runs, has been measured for since. */
static int delete_steps(const Database *database, double room) {
    static const char of_tier[] =
        "DELETE FROM steps WHERE id IN (SELECT id FROM ("
        "  SELECT steps.id, sum(bytes) OVER newer AS size,"
        "    sum(iif(profile = 'default', measured, 0)) OVER newer - measured AS age"
        "  FROM runs CROSS JOIN steps ON run = runs.id AND tier = ?"
        "  WINDOW newer AS (ORDER BY steps.id DESC ROWS UNBOUNDED PRECEDING)"
        ") WHERE size > ? OR age >= ?)";
    static const char *const unneeded[] = {
        "DELETE FROM runs WHERE NOT EXISTS (SELECT 1 FROM steps WHERE run = runs.id)",
        "DELETE FROM steps WHERE run = 0 AND id NOT IN (SELECT base FROM steps)",
    };
    int r = 0;

    for (unsigned tier = 0; r == 0 && tier < TIERS; tier++)
        r = database_run(database, of_tier,
                         NUMBERS(tier, (int64_t)(room * tiers[tier].share), tiers[tier].kept_ms));
    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(unneeded); i++)
        r = database_run(database, unneeded[i], NO_NUMBERS);
    return r;
}

int history_prune(Database *database, Shelves *shelves, int64_t *ret_start_ms) {
    const bool was_on_disk = database->lock >= 0;
    double room = 0;
    int64_t used = 0;

    database_measure_room(database);
    if (was_on_disk && database->lock < 0)
        shelves_forget(shelves);
    int r = room_for_steps(database, shelves, &room) ?: delete_steps(database, room) ?: read_used_bytes(database, &used);
    shelves_forget(shelves);
    if (r == 0 && (double)used > (double)database->room * ROOM_WITH_FREE)
        r = shelves_delete_free(shelves, database);
    if (r < 0)
        return r;
    database_shrink(database);
    return database_read_number(database, "SELECT min(start) FROM steps WHERE run != 0", ret_start_ms);
}
