#include "daemon/store/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/files.h"
#include "daemon/store/layout.h"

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
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, STATE_FILE_MODE);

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

int copy_for_private_use(struct store *store, struct error *err)
{
    sqlite3 *copy = copy_database(store, "", err);

    if (!copy)
        return -1;
    sql_disconnect(store);
    store->db = copy;
    return 0;
}
