/* The new database is made whole under another name, and one rename puts it in place. */
#include "daemon/store/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "daemon/store/catch_up.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"

/* A database's name may have these after it. */
static const char *const side_files[] = {"-wal", "-shm", "-journal"};

static void remove_side_files(const char *database)
{
    for (size_t i = 0; i < ARRAY_SIZE(side_files); i++) {
        char *path = xasprintf("%s%s", database, side_files[i]);

        unlink(path);
        free(path);
    }
}

/* Returns NULL if it is lost, damaged or from a newer release. */
static struct store *open_replaced(const char *path)
{
    struct error ignored;
    struct store *replaced = store_open_file(path, true, &ignored);

    /* With an empty log, the database stays whole if we are killed once the log is deleted. */
    if (replaced)
        sqlite3_wal_checkpoint_v2(replaced->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return replaced;
}

static int prepare(struct store *staged, struct store *replaced, const char *directory,
                   enum restore_evidence *evidence, struct error *err)
{
    if (replaced && store_upgrade_privately(replaced, err) < 0)
        return -1;
    /* Without a log, the commit leaves everything in the one file. */
    sql_script(staged, "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL");
    store_begin(staged);
    meta_set_number(staged, META_RESTORED_AT, clock_wall_ms() / SECOND_MS);
    if (catch_up_prepare(staged, replaced, directory))
        *evidence = replaced ? EVIDENCE_REPLACED_STATE : EVIDENCE_RECEIPTS;
    if (replaced && store_check(replaced, err) < 0)
        return -1;
    return store_commit(staged, err);
}

static int stage(struct store *copy, const char *staged_path, const char *path,
                 const char *directory, enum restore_evidence *evidence, struct error *err)
{
    remove_side_files(staged_path);
    if (copy_to_file(copy, staged_path, err) < 0)
        return -1;

    struct store *staged = store_open_file(staged_path, true, err);

    if (!staged)
        return -1;

    struct store *replaced = open_replaced(path);
    int result = prepare(staged, replaced, directory, evidence, err);

    store_close(replaced);
    store_close(staged);
    remove_side_files(staged_path);
    return result;
}

static bool has_content(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_size > 0;
}

/* A link needs no room, and leaves the file in place. Not every filesystem has links. */
static int keep_file(const char *path, const char *kept_path, struct error *err)
{
    if (!has_content(path) || link(path, kept_path) == 0 || rename(path, kept_path) == 0)
        return 0;
    return error_set(err, "%s: cannot keep it as %s: %s", path, kept_path, strerror(errno));
}

/* Keeps the database and its log under the first name that no earlier restore has used. */
static int keep_replaced(const char *path, char **kept_path, struct error *err)
{
    char *log = xasprintf("%s-wal", path);
    int result = 0;

    for (int number = 1; !*kept_path && (has_content(path) || has_content(log)); number++) {
        char *kept = xasprintf("%s.before-restore-%d", path, number);
        char *kept_log = xasprintf("%s-wal", kept);

        if (files_inode(kept) <= 0 && files_inode(kept_log) <= 0) {
            result = keep_file(log, kept_log, err) < 0 ? -1 : keep_file(path, kept, err);
            *kept_path = xstrdup(has_content(kept) ? kept : kept_log);
        }
        free(kept_log);
        free(kept);
    }
    free(log);
    return result;
}

static void sync_directory(const char *directory)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0)
        fsync(fd);
    close_quietly(fd);
}

/* The old log must be gone for good first: SQLite would apply it to the new database. */
static int put_in_place(const char *staged_path, const char *path, const char *directory,
                        struct error *err)
{
    remove_side_files(path);
    sync_directory(directory);
    if (rename(staged_path, path) < 0)
        return error_set(err, "%s: cannot replace it: %s", path, strerror(errno));
    sync_directory(directory);
    return 0;
}

int store_restore(struct store *copy, const char *directory, struct restore_result *result,
                  struct error *err)
{
    struct state_lock lock = {.fd = -1};

    *result = (struct restore_result){EVIDENCE_NONE, NULL};
    if (state_lock_take(&lock, directory, err) < 0)
        return -1;

    char *path = xasprintf("%s/" DATABASE_NAME, directory);
    char *staged_path = xasprintf("%s.restoring", path);
    bool is_done = stage(copy, staged_path, path, directory, &result->evidence, err) == 0 &&
                   keep_replaced(path, &result->kept_path, err) == 0 &&
                   put_in_place(staged_path, path, directory, err) == 0;

    if (!is_done)
        unlink(staged_path);
    state_lock_release(&lock, directory);
    free(staged_path);
    free(path);
    return is_done ? 0 : -1;
}
