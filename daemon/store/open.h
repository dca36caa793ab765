/* open.h - the state directory: its lock, and opening and closing its database. */
#pragma once

#include "store/store.h"

/* For the daemon: creates what is missing, and takes the lock. A database that is damaged, or
 * from a newer release, is refused and left untouched. */
struct store *store_open(const char *directory, struct error *err);
/* For queries, whether or not a daemon runs. All that is read comes from one moment. */
struct store *store_open_readonly(const char *directory, struct error *err);
/* Accepts NULL. */
void store_close(struct store *store);

/* True if a daemon holds the lock. */
bool store_is_locked(const char *directory);

/* Deletes a closed store and its directory. */
void store_remove(const char *directory);

/* Copies the write-ahead log into the database if it is long, or if it is not short and the daemon
 * is `at_leisure`. Commits never do, because an alert may be waiting for one. */
void store_tidy(struct store *store, bool at_leisure);
