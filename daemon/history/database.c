#include "daemon/history/database.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/util/text.h"

#define APPLICATION_ID 0x706d7573 /* "pmus" */
/* A commit rewrites several pages beside its step, so they are the smallest that there are. */
#define PAGE_BYTES 512
#define LOG_BYTES_MAX (UINT64_C(4) << 20)
/* The rest is for free shelves, and for what comes between two prunings. */
#define SHARE_IN_USE 0.85
#define ASIDE_PREFIX "damaged-"

/* A run is a stretch of one profile's instance with no gap in it. Its description is a report with no rows.
 * Times are in ms since 1970. A step's bytes are its sections (codec.h), on shelves (shelves.h). A base is a
 * step of the run 0, and a step whose base is 0 has none. */
static const char schema[] =
    "CREATE TABLE runs(id INTEGER PRIMARY KEY AUTOINCREMENT, profile TEXT NOT NULL, instance TEXT NOT NULL,"
    "  boot TEXT NOT NULL, kernel TEXT NOT NULL, events INTEGER NOT NULL, public_scope TEXT NOT NULL,"
    "  description TEXT NOT NULL);"
    "CREATE TABLE steps(id INTEGER PRIMARY KEY, run INTEGER NOT NULL, tier INTEGER NOT NULL,"
    "  start INTEGER NOT NULL, finish INTEGER NOT NULL, measured INTEGER NOT NULL, bytes INTEGER NOT NULL,"
    "  base INTEGER NOT NULL, skip INTEGER NOT NULL, shelves TEXT NOT NULL);"
    "CREATE INDEX steps_by_time ON steps(run, tier, finish);"
    "CREATE TABLE shelves(id INTEGER PRIMARY KEY, tier INTEGER NOT NULL, bytes BLOB NOT NULL);"
    "CREATE TABLE marks(profile TEXT NOT NULL, user INTEGER NOT NULL, name TEXT NOT NULL,"
    "  time INTEGER NOT NULL);";

static const char *const suffixes[] = {"", "-wal"};

DEFINE_CLEANUP(DIR, closedir)

int database_errno(int code) {
    switch (code & 0xff) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return 0;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return -EBADMSG;
    case SQLITE_FULL:
        return -ENOSPC;
    case SQLITE_NOMEM:
        return -ENOMEM;
    case SQLITE_BUSY:
        return -EBUSY;
    case SQLITE_READONLY:
        return -EROFS;
    default:
        return -EIO;
    }
}

Statement statement_new(const Database *database, const char *sql, const int64_t *numbers, size_t count) {
    Statement statement = {.code = SQLITE_NOMEM};

    if (database->handle)
        statement.code = sqlite3_prepare_v2(database->handle, sql, -1, &statement.handle, NULL);
    for (size_t i = 0; statement.code == SQLITE_OK && i < count; i++)
        statement.code = sqlite3_bind_int64(statement.handle, ++statement.bound, numbers[i]);
    return statement;
}

void statement_done(Statement *statement) {
    sqlite3_finalize(statement->handle);
}

void statement_bind_text(Statement *statement, const char *text) {
    if (statement->code == SQLITE_OK)
        statement->code = sqlite3_bind_text(statement->handle, ++statement->bound, text, -1, SQLITE_STATIC);
}

bool statement_next(Statement *statement) {
    if (statement->code == SQLITE_OK || statement->code == SQLITE_ROW)
        statement->code = sqlite3_step(statement->handle);
    return statement->code == SQLITE_ROW;
}

int statement_result(const Statement *statement) {
    return database_errno(statement->code);
}

int64_t statement_number(const Statement *statement, int column) {
    return sqlite3_column_int64(statement->handle, column);
}

const char *statement_text(const Statement *statement, int column) {
    return (const char *)sqlite3_column_text(statement->handle, column) ?: "";
}

int database_run(const Database *database, const char *sql, const int64_t *numbers, size_t count) {
    CLEANUP(statement_done) Statement statement = statement_new(database, sql, numbers, count);

    while (statement_next(&statement))
        continue;
    return statement_result(&statement);
}

static int run_script(const Database *database, char *script) {
    const int code = script ? sqlite3_exec(database->handle, script, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(script);
    return database_errno(code);
}

int database_read_number(const Database *database, const char *sql, int64_t *ret) {
    CLEANUP(statement_done) Statement statement = statement_new(database, sql, NO_NUMBERS);

    *ret = statement_next(&statement) ? statement_number(&statement, 0) : 0;
    return statement_result(&statement);
}

static uint64_t bytes_of_files(const Database *database, const char *prefix) {
    CLEANUP(closedirp) DIR *folder = opendir(database->folder);
    uint64_t bytes = 0;
    struct stat info;

    for (const struct dirent *file; folder && (file = readdir(folder));)
        if (text_after_prefix(file->d_name, prefix) &&
            fstatat(database->lock, file->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += (uint64_t)info.st_size;
    return bytes;
}

uint64_t database_bytes(const Database *database) {
    int64_t pages = 0;

    if (database->lock >= 0)
        return bytes_of_files(database, HISTORY_FILE) + bytes_of_files(database, ASIDE_PREFIX);
    database_read_number(database, "PRAGMA page_count", &pages);
    return (uint64_t)pages * PAGE_BYTES;
}

/* Files that were set aside count against the limit. */
static uint64_t bytes_allowed(const Database *database) {
    return database->lock < 0
               ? HISTORY_BYTES_IN_MEMORY
               : database->limit - MIN(bytes_of_files(database, ASIDE_PREFIX), database->limit);
}

/* The log may pass its mark by one transaction. */
static int64_t apply_limit(Database *database) {
    const uint64_t bytes = bytes_allowed(database);
    const uint64_t log = MIN(bytes / 32, LOG_BYTES_MAX);
    const uint64_t pages = (bytes - 4 * log) / PAGE_BYTES;

    database->room = (uint64_t)((double)pages * PAGE_BYTES * SHARE_IN_USE);
    run_script(database, sqlite3_mprintf("PRAGMA max_page_count=%llu; PRAGMA wal_autocheckpoint=%llu;"
                                         "PRAGMA journal_size_limit=%llu;",
                                         (sqlite3_uint64)pages, (sqlite3_uint64)log / PAGE_BYTES,
                                         (sqlite3_uint64)log * 2));
    return (int64_t)pages;
}

void database_shrink(Database *database) {
    const int64_t most = apply_limit(database);
    int64_t before = INT64_MAX;
    int64_t pages = 0;

    while (database_read_number(database, "PRAGMA page_count", &pages) == 0 && pages > most &&
           pages < before) {
        database_run(database, "PRAGMA incremental_vacuum(1024)", NO_NUMBERS);
        before = pages;
    }
    if (before != INT64_MAX) {
        database_run(database, "PRAGMA wal_checkpoint(TRUNCATE)", NO_NUMBERS);
        apply_limit(database);
    }
}

static int check_tables(const Database *database) {
    int64_t count = 0;

    return database_read_number(
               database,
               "SELECT count(*) FROM sqlite_schema WHERE name IN ('runs', 'steps', 'shelves', 'marks')",
               &count)
               ?: count == 4 ? 0
                             : -EBADMSG;
}

/* With a log and NORMAL, a crash of the machine loses the last steps and never the file, and the disk is
 * flushed only when the log is full. Fails with -EPROTO for a file of a later version. */
static int open_handle(Database *database, const char *path) {
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW;
    int64_t application = 0;
    int64_t version = 0;
    int64_t tables = 0;

    int r = database_errno(sqlite3_open_v2(path, &database->handle, flags, NULL));
    if (r == 0)
        r = run_script(database, sqlite3_mprintf("PRAGMA locking_mode=EXCLUSIVE; PRAGMA page_size=%d;"
                                                 "PRAGMA cache_size=-256; PRAGMA temp_store=MEMORY;"
                                                 "PRAGMA secure_delete=OFF; PRAGMA trusted_schema=OFF;"
                                                 "PRAGMA synchronous=NORMAL;",
                                                 PAGE_BYTES));
    r = r     ?: database_read_number(database, "PRAGMA application_id", &application)
              ?: database_read_number(database, "PRAGMA user_version", &version)
              ?: database_read_number(database, "SELECT count(*) FROM sqlite_schema", &tables);
    if (r == 0 && tables == 0)
        return run_script(database,
                          sqlite3_mprintf("PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL; BEGIN;"
                                          "PRAGMA application_id=%d; PRAGMA user_version=%d; %s COMMIT;",
                                          APPLICATION_ID, HISTORY_SCHEMA, schema));
    return r
               ?: application != APPLICATION_ID || version < 1 ? -EBADMSG
              : version > HISTORY_SCHEMA                       ? -EPROTO
                                                               : check_tables(database);
}

static void close_handle(Database *database) {
    sqlite3_close(TAKE_PTR(database->handle));
}

void database_close(Database *database) {
    close_handle(database);
    closep(&database->lock);
    database->lock = -1;
}

/* SQLite would make the file readable by all, and would use one that another user has put there. */
static int claim_file(const Database *database, const char *suffix) {
    char name[sizeof(HISTORY_FILE) + 8];
    struct stat folder;
    struct stat file;

    snprintf(name, sizeof(name), HISTORY_FILE "%s", suffix);
    AUTO_CLOSE const int fd = openat(
        database->lock, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (*suffix ? 0 : O_CREAT), 0600);
    if (fd < 0)
        return *suffix && errno == ENOENT ? 0 : -errno;
    if (fstat(fd, &file) < 0 || fstat(database->lock, &folder) < 0)
        return -errno;
    if (!S_ISREG(file.st_mode) || (file.st_uid != geteuid() && file.st_uid != folder.st_uid))
        return -EPERM;
    return (file.st_mode & 077) && fchmod(fd, 0600) < 0 ? -errno : 0;
}

static int open_file(Database *database) {
    AUTO_FREE char *folder = realpath(database->folder, NULL);
    char path[PATH_MAX + sizeof(HISTORY_FILE)];
    int r = !folder ? -errno : bytes_allowed(database) < HISTORY_BYTES_MIN / 2 ? -EDQUOT : 0;

    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(suffixes); i++)
        r = claim_file(database, suffixes[i]);
    if (r < 0 || !folder)
        return r;
    snprintf(path, sizeof(path), "%s/" HISTORY_FILE, folder);
    return open_handle(database, path);
}

static int rename_files(Database *database, const char *why) {
    const time_t now = time(NULL);
    char stamp[32];
    char from[64];
    char to[64];
    int r = -EEXIST;

    /* Closing would otherwise copy the log into the file. */
    if (database->handle)
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    close_handle(database);
    for (time_t when = now; r == -EEXIST; when++) {
        strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&when, &(struct tm){0}));
        snprintf(to, sizeof(to), ASIDE_PREFIX "%s.db", stamp);
        r = faccessat(database->lock, to, F_OK, 0) == 0 ? -EEXIST : 0;
    }
    for (size_t i = ARRAY_SIZE(suffixes); r == 0 && i-- > 0;) {
        snprintf(from, sizeof(from), HISTORY_FILE "%s", suffixes[i]);
        snprintf(to, sizeof(to), ASIDE_PREFIX "%s.db%s", stamp, suffixes[i]);
        r = renameat(database->lock, from, database->lock, to) < 0 && errno != ENOENT ? -errno : 0;
    }
    if (r == 0)
        snprintf(database->trouble, sizeof(database->trouble),
                 "history starts anew, since %s. The old file is %.500s/%s", why, database->folder, to);
    return r;
}

static const char *explain(int r) {
    switch (-r) {
    case EWOULDBLOCK:
        return "another pmusysd is using it";
    case EBUSY:
        return "another program has its " HISTORY_FILE " open";
    case EPROTO:
        return "its " HISTORY_FILE " is from a later version of pmusys";
    case EDQUOT:
        return "its " ASIDE_PREFIX
               "* files take up HistorySize=, or a quota is used up. Make room, and reload";
    case EPERM:
    case ELOOP:
        return "its " HISTORY_FILE " is not a plain file of the daemon's own";
    default:
        return strerror(-r);
    }
}

/* After `r`, the result of opening the file. */
static void settle(Database *database, int r) {
    if (r < 0) {
        snprintf(database->trouble, sizeof(database->trouble), "history is kept in memory, not in %.500s: %s",
                 database->folder, explain(r));
        database_close(database);
    }
    if (!database->handle && open_handle(database, ":memory:") < 0)
        close_handle(database);
    if (database->handle)
        apply_limit(database);
}

void database_measure_room(Database *database) {
    settle(database, database->lock >= 0 && bytes_allowed(database) < HISTORY_BYTES_MIN / 2 ? -EDQUOT : 0);
}

void database_set_aside(Database *database, const char *why) {
    if (database->lock < 0)
        close_handle(database);
    settle(database, database->lock < 0 ? 0 : rename_files(database, why) ?: open_file(database));
}

static int lock_folder(Database *database) {
    if (mkdir(database->folder, 0700) < 0 && errno != EEXIST && errno != EROFS)
        return -errno;
    database->lock = open(database->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return database->lock < 0 || flock(database->lock, LOCK_EX | LOCK_NB) < 0 ? -errno : 0;
}

void database_open(Database *database, const char *folder, uint64_t limit) {
    const bool wants_file = *folder && limit > 0;
    const bool stays = database->lock >= 0 && wants_file && strcmp(folder, database->folder) == 0;

    if (database->lock >= 0 && !stays)
        database_close(database);
    snprintf(database->folder, sizeof(database->folder), "%s", folder);
    database->limit = limit;
    database->trouble[0] = '\0';
    if (stays || !wants_file) {
        settle(database, 0);
        return;
    }

    /* What is in memory stays there unless the file opens. */
    sqlite3 *memory = TAKE_PTR(database->handle);
    int r = lock_folder(database) ?: open_file(database);
    if (r == -EBADMSG)
        r = rename_files(database, "its file is damaged") ?: open_file(database);
    settle(database, r);
    if (r < 0 && memory) {
        close_handle(database);
        database->handle = TAKE_PTR(memory);
    }
    sqlite3_close(memory);
}
