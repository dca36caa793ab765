/* open.h - opening and closing the database in a state directory. */
#pragma once

#include "daemon/store/sql.h"
#include "daemon/store/store.h"

/* Writes and syncs a whole copy of the database at `path`, in place of what is there. On failure it
 * leaves no file. */
int copy_to_file(struct store *store, const char *path, struct error *err);

/* For the daemon: creates what is missing, and takes the lock. A database that is damaged, or
 * from a newer release, is refused and left untouched. An older one is copied, then upgraded. */
struct store *store_open(const char *directory, struct error *err);
/* For queries, whether or not a daemon runs. All that is read comes from one moment. */
struct store *store_open_readonly(const char *directory, struct error *err);
/* Opens a database file wherever it is, in the format that it has, and takes no lock. It checks the
 * whole file, and refuses one that is damaged, not ours, or from a newer release. */
struct store *store_open_file(const char *path, bool may_write, struct error *err);
/* If the format is an older one, connects the store to an upgraded copy in a temporary file. */
int store_upgrade_privately(struct store *store, struct error *err);
/* True if there is a state that this process may read. */
bool store_is_readable(const char *directory);
/* Accepts NULL. */
void store_close(struct store *store);

/* True if the daemon's state is not on a local disk. */
bool store_is_shared(const struct store *store);

/* True if the daemon's open files can no longer be trusted to be the state. */
bool store_needs_reopening(const struct store *store);
/* Takes the lock again, writes back what was deleted, and connects afresh. No other store may be
 * open in this process. After a failure, do nothing with the store but this, or close it. */
int store_reopen(struct store *store, struct error *err);

/* Deletes a closed store and its directory. */
void store_remove(const char *directory);

/* Copies the write-ahead log into the database if it is long, or if it is not short and the daemon
 * is `at_leisure`. Commits never do, because an alert may be waiting for one. */
void store_tidy(struct store *store, bool at_leisure);
