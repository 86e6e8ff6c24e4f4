#pragma once

/* The SQLite database that holds history: where it is, how large it may grow, and what to do when it fails.
 */

#include <limits.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/util/error.h"

#define HISTORY_FILE "history.db"
#define HISTORY_SCHEMA 1
#define HISTORY_BYTES_MIN (UINT64_C(4) << 20)
#define HISTORY_BYTES_MAX (UINT64_C(64) << 30)
#define HISTORY_BYTES_IN_MEMORY (UINT64_C(16) << 20)

/* Start with DATABASE_INIT. */
typedef struct Database {
    sqlite3 *handle; /* NULL only when there is no memory even for that */
    char folder[PATH_MAX];
    uint64_t limit;
    int lock;          /* the folder; -1 when history is in memory */
    uint64_t room;     /* for the steps and all that they need */
    char trouble[768]; /* why it is in memory though it has a folder, or what was set aside */
} Database;

#define DATABASE_INIT ((Database){.lock = -1})

/* With no folder ("") or a limit of 0, or if the folder cannot be used, it is in memory. It stays open if its
 * place is the same. */
void database_open(Database *database, const char *folder, uint64_t limit);
void database_close(Database *database);
/* Renames the file, and starts a new one. */
void database_set_aside(Database *database, const char *why);
/* Sets `room` anew. If the files that were set aside leave none, it leaves the file as it is and goes to
 * memory. */
void database_measure_room(Database *database);
/* Gives back the free pages that are beyond the limit. */
void database_shrink(Database *database);
uint64_t database_bytes(const Database *database);

/* One statement. The first failure is kept, and the calls after it do nothing. */
typedef struct Statement {
    sqlite3_stmt *handle;
    int code;
    int bound;
} Statement;

/* The numbers are its first parameters. */
Statement statement_new(const Database *database, const char *sql, const int64_t *numbers, size_t count);
void statement_done(Statement *statement);
/* Binds the next parameter to a text that must stay. */
void statement_bind_text(Statement *statement, const char *text);
/* Whether there is another row. */
bool statement_next(Statement *statement);
/* 0; -EBADMSG if the file is damaged; or another negative errno. */
int statement_result(const Statement *statement);
int64_t statement_number(const Statement *statement, int column);
/* Never NULL. */
const char *statement_text(const Statement *statement, int column);

#define NUMBERS(...) (const int64_t[]){__VA_ARGS__}, ARRAY_SIZE(((const int64_t[]){__VA_ARGS__}))
#define NO_NUMBERS NULL, 0

/* Runs a statement to its end. */
int database_run(const Database *database, const char *sql, const int64_t *numbers, size_t count);
/* Of a statement's first row; 0 if that is null. */
int database_read_number(const Database *database, const char *sql, int64_t *ret);
/* As statement_result(), for one of SQLite's codes. */
int database_errno(int code);
