#include "daemon/store/open.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "daemon/store/lock.h"
#include "daemon/store/receipts.h"
#include "daemon/store/schema.h"
#include "daemon/store/store.h"

/* Returns the open copy, or NULL. An empty path is a temporary file. */
static sqlite3 *copy_database(struct store *store, const char *path, struct error *err)
{
    sqlite3 *copy = NULL;
    int result = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_backup *backup =
        result == SQLITE_OK ? sqlite3_backup_init(copy, "main", store->db, "main") : NULL;

    result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    sqlite3_backup_finish(backup);
    if (result == SQLITE_DONE)
        return copy;
    error_set(err, "%s: cannot copy it to %s: %s", store->path, *path ? path : "a temporary file",
              sqlite3_errstr(result));
    sqlite3_close(copy);
    return NULL;
}

int copy_to_file(struct store *store, const char *path, struct error *err)
{
    unlink(path);

    /* SQLite would let everyone read it. */
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, files_private_mode(path));

    if (fd < 0)
        return error_set(err, "%s: cannot create it: %s", path, strerror(errno));
    close(fd);

    sqlite3 *copy = copy_database(store, path, err);

    if (!copy) {
        unlink(path);
        return -1;
    }
    sqlite3_close(copy);
    return 0;
}

/* Connects the store to a private copy in a temporary file, which it may change. */
static int copy_for_private_use(struct store *store, struct error *err)
{
    sqlite3 *copy = copy_database(store, "", err);

    if (!copy)
        return -1;
    sql_disconnect(store);
    store->db = copy;
    return 0;
}

enum {
    BUSY_TIMEOUT_MS = 2000,
    SHORT_WAL_PAGES = 1000,
    LONG_WAL_PAGES = 3500,
    ALARMING_WAL_PAGES = 65536, /* 256 MiB */
    /* A larger database would slow every start. Damage to it shows when it is met. */
    LARGEST_CHECKED_AT_START = 32 * 1024 * 1024,
};

/* In the order of struct store's `inodes`. */
static const char *const file_names[] = {DATABASE_NAME, WAL_NAME, WAL_INDEX_NAME, LOCK_NAME,
                                         HOST_NAME};
_Static_assert(ARRAY_SIZE(file_names) == STATE_FILE_COUNT, "a file has no name");

static int64_t inode_in(const char *directory, const char *name)
{
    char *path = xasprintf("%s/%s", directory, name);
    int64_t inode = files_inode(path);

    free(path);
    return inode;
}

static void remove_from(const char *directory, const char *name)
{
    char *path = xasprintf("%s/%s", directory, name);

    unlink(path);
    free(path);
}

static int committed_cb(void *store, sqlite3 *db, const char *name, int pages)
{
    (void)db;
    (void)name;
    ((struct store *)store)->wal_pages = pages;
    return SQLITE_OK;
}

/* A checkpoint that fails loses nothing, and is tried again after the next commit. */
void store_tidy(struct store *store, bool at_leisure)
{
    int pages = 0;
    int copied = 0;

    if (store->wal_pages < (at_leisure ? SHORT_WAL_PAGES : LONG_WAL_PAGES))
        return;
    sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_PASSIVE, &pages, &copied);
    store->wal_pages = 0;

    bool held = pages - copied >= ALARMING_WAL_PAGES;

    if (held && !store->wal_is_held)
        log_warning("%s-wal grows for as long as a reader keeps the database open; end that reader",
                    store->path);
    store->wal_is_held = held;
}

/* SQLite takes an empty file for a new database. The lock file has content once there has been a
 * real one, and so tells a database that was emptied from one that was never written. */
static int prepare_file(struct store *store, off_t *size, struct error *err)
{
    struct stat database;
    struct stat lock;

    if (stat(store->path, &database) == 0) {
        *size = database.st_size;
        if (*size == 0 && fstat(store->lock.fd, &lock) == 0 && lock.st_size > 0)
            sql_note_damage(store, "the file is empty");
        return store_check(store, err);
    }
    *size = 0;
    int fd = ftruncate(store->lock.fd, 0) == 0 ? open(store->path, O_WRONLY | O_CREAT | O_CLOEXEC,
                                                      files_private_mode(store->path))
                                               : -1;
    if (fd < 0)
        return error_set(err, "%s: cannot create it: %s", store->path, strerror(errno));
    return close(fd);
}

static int connect_database(struct store *store, const char *name, int flags, struct error *err)
{
    int keep = 1;

    errno = 0;
    if (sqlite3_open_v2(name, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        sql_fail(store);
        return store_check(store, err);
    }
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    /* Those who may only read cannot create the WAL files, so these must stay. */
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return schema_check(store, err);
}

#define QUICK_CHECK "PRAGMA quick_check(1)"
#define FULL_CHECK "PRAGMA integrity_check(1)"

static int check_pages(struct store *store, const char *check, struct error *err)
{
    char *verdict = sql_one_text(store, check, NULL);

    if (verdict && strcmp(verdict, "ok") != 0) {
        const char *last_line = strrchr(verdict, '\n');

        sql_note_damage(store, last_line ? last_line + 1 : verdict);
    }
    free(verdict);
    return store_check(store, err);
}

static int make_durable(struct store *store, struct error *err)
{
    char *mode = sql_one_text(store, "PRAGMA journal_mode = WAL", NULL);
    bool is_wal = mode && strcmp(mode, "wal") == 0;

    free(mode);
    sqlite3_wal_hook(store->db, committed_cb, store);
    sql_script(store, "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216;"
                      "PRAGMA cache_size = -2560; PRAGMA secure_delete = OFF");
    if (store_check(store, err) < 0)
        return -1;
    return is_wal ? 0
                  : error_set(err, "%s: cannot use WAL mode here; put state_dir on a local disk",
                              store->path);
}

/* An older release refuses a newer format, so going back needs the state as that release left it.
 */
static int keep_old_format(struct store *store, struct error *err)
{
    int64_t version = schema_version(store);

    if (version <= 0 || schema_is_current(store))
        return 0;

    char *path = xasprintf("%s.format-%lld", store->path, (long long)version);
    int result = copy_to_file(store, path, err);

    if (result == 0)
        log_info("upgrading the database; %s keeps it as it was", path);
    free(path);
    return result;
}

/* An upgrade sorts whole tables, so it needs temporary files. The service may write them nowhere
 * but in the state's directory. All later work is small enough for memory. */
static int upgrade(struct store *store, struct error *err)
{
    char *use_files = sqlite3_mprintf("PRAGMA temp_store_directory = %Q", store->directory);

    sql_script(store, use_files);
    sqlite3_free(use_files);

    int result = schema_upgrade(store, err);

    sql_script(store, "PRAGMA temp_store_directory = ''; PRAGMA temp_store = MEMORY");
    return result < 0 ? -1 : store_check(store, err);
}

/* The caller holds the lock. On failure there is no connection. */
static int connect_writer(struct store *store, struct error *err)
{
    off_t size;

    if (prepare_file(store, &size, err) < 0 ||
        connect_database(store, store->path, SQLITE_OPEN_READWRITE, err) < 0 ||
        (size <= LARGEST_CHECKED_AT_START && check_pages(store, QUICK_CHECK, err) < 0) ||
        make_durable(store, err) < 0 || keep_old_format(store, err) < 0 ||
        upgrade(store, err) < 0) {
        sql_disconnect(store);
        return -1;
    }
    dprintf(store->lock.fd, "jobherald\n");
    for (size_t i = 0; i < STATE_FILE_COUNT; i++)
        store->inodes[i] = inode_in(store->directory, file_names[i]);
    store->io_failed = false;
    return 0;
}

static struct store *store_create(const char *directory)
{
    struct store *store = xcalloc(1, sizeof(*store));

    /* The statistics cost a lock for every allocation. This does nothing after the first time. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    store->directory = xstrdup(directory);
    store->path = xasprintf("%s/" DATABASE_NAME, directory);
    store->lock.fd = -1;
    return store;
}

struct store *store_open(const char *directory, struct error *err)
{
    struct store *store = store_create(directory);

    if (state_lock_take(&store->lock, directory, err) == 0 && connect_writer(store, err) == 0)
        return store;
    store_close(store);
    return NULL;
}

bool store_is_shared(const struct store *store)
{
    return store->lock.shared;
}

/* The name of the first file that is no longer the one that was opened, or NULL. */
static const char *displaced_file(const struct store *store)
{
    for (size_t i = 0; i < STATE_FILE_COUNT; i++) {
        int64_t inode = store->inodes[i] > 0 ? inode_in(store->directory, file_names[i]) : UNKNOWN;

        if (inode != UNKNOWN && inode != store->inodes[i])
            return file_names[i];
    }
    return NULL;
}

bool store_needs_reopening(const struct store *store)
{
    /* Once a file server has revoked a lease, the open files fail for good. */
    return (store->io_failed && store->lock.shared) || displaced_file(store);
}

/* The open files still hold everything, whatever became of their names. */
static int write_back(struct store *store, struct error *err)
{
    char *fresh = xasprintf("%s.new", store->path);
    char *aside = xasprintf("%s.replaced", store->path);
    int result = copy_to_file(store, fresh, err);

    if (result == 0) {
        remove_from(store->directory, WAL_NAME);
        remove_from(store->directory, WAL_INDEX_NAME);
        if (files_inode(store->path) != store->inodes[0])
            rename(store->path, aside);
        if (rename(fresh, store->path) < 0)
            result = error_set(err, "%s: cannot write it back: %s", store->path, strerror(errno));
    }
    free(aside);
    free(fresh);
    return result;
}

int store_reopen(struct store *store, struct error *err)
{
    const char *displaced = store->db ? displaced_file(store) : NULL;

    state_lock_release(&store->lock, store->directory);
    if (state_lock_take(&store->lock, store->directory, err) < 0)
        return -1;
    if (displaced && strncmp(displaced, DATABASE_NAME, strlen(DATABASE_NAME)) == 0) {
        if (write_back(store, err) < 0)
            return error_prefix(err, "%s was deleted or replaced", displaced);
        log_warning("%s/%s was deleted or replaced while in use; it is written back, whole. "
                    "To start afresh, stop the daemon first",
                    store->directory, displaced);
    }
    sql_disconnect(store);
    return connect_writer(store, err);
}

static int connect_readonly_with(struct store *store, const char *parameter, struct error *err)
{
    struct buffer uri = {0};

    buffer_add(&uri, "file:");
    for (const char *at = store->path; *at; at++)
        buffer_printf(&uri, "%%%02X", (unsigned char)*at);
    buffer_printf(&uri, "?%s", parameter);

    int result =
        connect_database(store, buffer_text(&uri), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err);

    buffer_free(&uri);
    return result;
}

/* The daemon has the index of the write-ahead log mapped. A reader that cannot see its locks, as
 * from another host, would take itself for the first, and empty that file. */
static int connect_reader(struct store *store, bool shared, struct error *err)
{
    if (!shared || inode_in(store->directory, WAL_INDEX_NAME) == 0)
        return connect_database(store, store->path, SQLITE_OPEN_READONLY, err);
    return connect_readonly_with(store, "readonly_shm=1", err);
}

int store_upgrade_privately(struct store *store, struct error *err)
{
    if (schema_is_current(store))
        return 0;
    return copy_for_private_use(store, err) < 0 ? -1 : schema_upgrade(store, err);
}

static int open_for_queries(struct store *store, struct error *err)
{
    /* Not the database itself: closing that would drop this process's locks on it. */
    int fd = open(store->directory, O_PATH | O_CLOEXEC);
    bool shared = fd >= 0 && !files_are_local(fd);

    close_quietly(fd);
    if (shared && host_claim_check(store->directory, err) < 0)
        return -1;
    if (access(store->path, R_OK) < 0)
        return errno == ENOENT
                   ? error_set(
                         err,
                         "%s: no database here: the daemon has never run with this state_dir. "
                         "If it runs on another login node, run this command there",
                         store->directory)
                   : error_set(err,
                               "%s: %s; queries are for members of the daemon's group, or need the "
                               "daemon running on this host",
                               store->path, strerror(errno));
    if (connect_reader(store, shared, err) < 0)
        return -1;
    /* Only the daemon upgrades the state itself. */
    if (store_upgrade_privately(store, err) < 0)
        return -1;
    sql_run(store, "BEGIN", NULL);
    return 0;
}

struct store *store_open_readonly(const char *directory, struct error *err)
{
    struct store *store = store_create(directory);

    if (open_for_queries(store, err) == 0)
        return store;
    store_close(store);
    return NULL;
}

static bool has_log(const struct store *store)
{
    char *path = xasprintf("%s-wal", store->path);
    struct stat status;
    bool has_commits = stat(path, &status) == 0 && status.st_size > 0;

    free(path);
    return has_commits;
}

static int connect_file(struct store *store, bool may_write, struct error *err)
{
    struct stat status;

    if (stat(store->path, &status) < 0 || access(store->path, R_OK) < 0)
        return error_set(err, "%s: cannot read it: %s", store->path, strerror(errno));
    /* SQLite would take an empty file for a new database, and delete its log. */
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return error_set(err, "%s: not a jobherald database. It is untouched", store->path);
    if (may_write)
        return connect_database(store, store->path, SQLITE_OPEN_READWRITE, err);
    if (has_log(store))
        return connect_database(store, store->path, SQLITE_OPEN_READONLY, err);
    /* This makes no files beside it, so it may be on a read-only disk. */
    return connect_readonly_with(store, "immutable=1", err);
}

struct store *store_open_file(const char *path, bool may_write, struct error *err)
{
    struct store *store = store_create("");

    free(store->path);
    store->path = xstrdup(path);
    if (connect_file(store, may_write, err) == 0 && check_pages(store, FULL_CHECK, err) == 0) {
        if (schema_version(store) > 0)
            return store;
        error_set(err, "%s: not a jobherald database. It is untouched", path);
    }
    /* The usual advice on recovery is for the daemon's own database. */
    if (store->damaged)
        error_set(err, "%s: it is damaged, or is no backup (%s)", path, store->failure.text);
    store_close(store);
    return NULL;
}

bool store_is_readable(const char *directory)
{
    char *path = xasprintf("%s/" DATABASE_NAME, directory);
    bool is_readable = access(path, R_OK) == 0;

    free(path);
    return is_readable;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->db && store->lock.fd >= 0 && !store->damaged)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    sql_disconnect(store);
    state_lock_release(&store->lock, store->directory);
    map_free(&store->uncounted_ends);
    map_free(&store->uncounted_ranges);
    free(store->directory);
    free(store->path);
    free(store);
}

void store_remove(const char *directory)
{
    for (size_t i = 0; i < STATE_FILE_COUNT; i++)
        remove_from(directory, file_names[i]);
    remove_from(directory, RECEIPTS_NAME);
    remove_from(directory, OLD_RECEIPTS_NAME);
    rmdir(directory);
}
