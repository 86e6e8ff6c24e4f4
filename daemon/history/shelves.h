#pragma once

/* Where the steps' bytes are: in blobs, called shelves, that each tier writes over in order once their steps
 * are gone. If those rows were deleted instead, SQLite would hand their small pages out again in no order,
 * and within days each step would dirty a dozen blocks of the disk. */

#include "daemon/history/database.h"
#include "daemon/history/tiers.h"
#include "lib/util/buffer.h"

/* A step has a list of shelves, such as "7 8", and begins `skip` bytes into the first. */
typedef struct Placing {
    const char *shelves;
    int64_t skip;
    int64_t size;
} Placing;

typedef struct Shelf {
    int64_t id;
    int64_t size;
} Shelf;

typedef struct ShelfQueue {
    Buffer free; /* Shelves */
    size_t next;
    Shelf open;
    int64_t used; /* of the open one */
} ShelfQueue;

/* Start with zero. */
typedef struct Shelves {
    bool is_known;
    ShelfQueue queues[TIERS + 1]; /* the last is for bases */
    int64_t free_bytes;
} Shelves;

/* After anything that they did not see: steps deleted, a rollback, another file. */
void shelves_forget(Shelves *shelves);
/* Finds the free ones, unless they are known. */
int shelves_survey(Shelves *shelves, const Database *database);
int shelves_delete_free(Shelves *shelves, const Database *database);

/* `list` is for the placing's text. */
int shelves_write(Shelves *shelves, const Database *database, unsigned tier, const Buffer *bytes,
                  Buffer *list, Placing *ret);
/* Replaces `bytes`. */
int shelves_read(const Database *database, const Placing *placing, Buffer *bytes);
