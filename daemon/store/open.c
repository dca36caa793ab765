#include "store/open.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "store/schema.h"
#include "store/sql.h"

#define DATABASE_NAME "state.db"
#define LOCK_NAME "lock"

enum {
    /* The state shows everyone's jobs: it is for the daemon and the admins' group. */
    DIRECTORY_MODE = 0750,
    FILE_MODE = 0640,
    BUSY_TIMEOUT_MS = 2000,
    SHORT_WAL_PAGES = 1000,
    LONG_WAL_PAGES = 3500,
    /* A larger database would slow every start. Damage to it shows when it is met. */
    LARGEST_CHECKED_AT_START = 32 * 1024 * 1024,
};

static int committed_cb(void *store, sqlite3 *db, const char *name, int pages)
{
    (void)db;
    (void)name;
    ((struct store *)store)->wal_pages = pages;
    return SQLITE_OK;
}

/* A failure loses nothing, and the next commit asks again. */
void store_tidy(struct store *store, bool at_leisure)
{
    if (store->wal_pages < (at_leisure ? SHORT_WAL_PAGES : LONG_WAL_PAGES))
        return;
    sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    store->wal_pages = 0;
}

static int open_lock(const char *directory, int flags)
{
    char *path = xasprintf("%s/" LOCK_NAME, directory);
    int fd = open(path, flags | O_CLOEXEC, FILE_MODE);

    free(path);
    return fd;
}

bool store_is_locked(const char *directory)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    int fd = open_lock(directory, O_RDONLY);
    bool locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

    close_quietly(fd);
    return locked;
}

static int take_lock(struct store *store, const char *directory, struct error *err)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    if (files_make_directories(directory, DIRECTORY_MODE) == 0)
        store->lock_fd = open_lock(directory, O_RDWR | O_CREAT);
    if (store->lock_fd < 0)
        return error_set(err, "%s: cannot write the state directory: %s", directory,
                         strerror(errno));
    if (fcntl(store->lock_fd, F_OFD_SETLK, &lock) == 0)
        return 0;
    if (errno == EAGAIN || errno == EACCES)
        return error_set(err,
                         "%s: another jobherald is already running on this state (it is locked)",
                         directory);
    return error_set(err, "%s: cannot lock the state directory: %s", directory, strerror(errno));
}

/* SQLite takes an empty file for a new database. The lock file has content once there has been a
 * real one, and so tells a database that was emptied from one that was never written. */
static int prepare_file(struct store *store, off_t *size, struct error *err)
{
    struct stat database;
    struct stat lock;

    if (stat(store->path, &database) == 0) {
        *size = database.st_size;
        if (*size == 0 && fstat(store->lock_fd, &lock) == 0 && lock.st_size > 0)
            return store_damage_error(store, "the file is empty", err);
        return 0;
    }
    *size = 0;
    int fd = ftruncate(store->lock_fd, 0) == 0
                 ? open(store->path, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_MODE)
                 : -1;
    if (fd < 0)
        return error_set(err, "%s: cannot create it: %s", store->path, strerror(errno));
    return close(fd);
}

static int connect_database(struct store *store, int flags, struct error *err)
{
    int keep = 1;

    if (sqlite3_open_v2(store->path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        sql_fail(store);
        return store_check(store, err);
    }
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    /* Those who may only read cannot create the WAL files, so these must stay. */
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return schema_check(store, err);
}

static int check_pages(struct store *store, struct error *err)
{
    char *verdict = sql_one_text(store, "PRAGMA quick_check(1)", NULL);
    int result = store_check(store, err);

    if (result == 0 && verdict && strcmp(verdict, "ok") != 0) {
        const char *last_line = strrchr(verdict, '\n');

        store->damaged = true;
        result = store_damage_error(store, last_line ? last_line + 1 : verdict, err);
    }
    free(verdict);
    return result;
}

static int make_durable(struct store *store, struct error *err)
{
    char *mode = sql_one_text(store, "PRAGMA journal_mode = WAL", NULL);
    bool is_wal = mode && strcmp(mode, "wal") == 0;

    free(mode);
    sqlite3_wal_hook(store->db, committed_cb, store);
    sql_script(store, "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216;"
                      "PRAGMA cache_size = -6144; PRAGMA temp_store = MEMORY;"
                      "PRAGMA secure_delete = OFF");
    if (store_check(store, err) < 0)
        return -1;
    return is_wal ? 0
                  : error_set(err, "%s: cannot use WAL mode here; put state_dir on a local disk",
                              store->path);
}

static struct store *store_create(const char *directory)
{
    struct store *store = xcalloc(1, sizeof(*store));

    /* The statistics cost a lock for every allocation. This does nothing after the first time. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    store->path = xasprintf("%s/" DATABASE_NAME, directory);
    store->lock_fd = -1;
    return store;
}

struct store *store_open(const char *directory, struct error *err)
{
    struct store *store = store_create(directory);
    off_t size;

    if (take_lock(store, directory, err) < 0 || prepare_file(store, &size, err) < 0 ||
        connect_database(store, SQLITE_OPEN_READWRITE, err) < 0 ||
        (size <= LARGEST_CHECKED_AT_START && check_pages(store, err) < 0) ||
        make_durable(store, err) < 0 || schema_upgrade(store, err) < 0) {
        store->damaged = true; /* so that closing writes nothing */
        store_close(store);
        return NULL;
    }
    dprintf(store->lock_fd, "jobherald\n");
    return store;
}

struct store *store_open_readonly(const char *directory, struct error *err)
{
    struct store *store = store_create(directory);
    int result = access(store->path, R_OK);

    if (result < 0 && errno == ENOENT)
        error_set(err, "%s: no state here: the daemon has never run with this state_dir",
                  directory);
    else if (result < 0)
        error_set(err, "%s: %s; queries are for members of the daemon's group", store->path,
                  strerror(errno));
    else
        result = connect_database(store, SQLITE_OPEN_READONLY, err);

    if (result == 0 && !schema_is_current(store))
        result = error_set(err, "%s: not yet in this release's format; start the daemon once",
                           store->path);
    if (result < 0) {
        store_close(store);
        return NULL;
    }
    sql_run(store, "BEGIN", NULL);
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    sql_forget_statements(store);
    if (store->db && store->lock_fd >= 0 && !store->damaged)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    sqlite3_close(store->db);
    close_quietly(store->lock_fd);
    buffer_free(&store->event_text);
    free(store->path);
    free(store);
}

void store_remove(const char *directory)
{
    static const char *const names[] = {DATABASE_NAME, DATABASE_NAME "-wal", DATABASE_NAME "-shm",
                                        LOCK_NAME};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        char *path = xasprintf("%s/%s", directory, names[i]);

        unlink(path);
        free(path);
    }
    rmdir(directory);
}
