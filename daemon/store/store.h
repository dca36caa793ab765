/* store.h - the state directory: one SQLite database, written by one daemon.
 *
 * The other headers in this folder read and write it. They return no errors. The first failure
 * sticks: later calls do nothing and find nothing, and store_commit or store_check reports it.
 * So act on nothing that was read until one of those has succeeded. */
#pragma once

#include "common/error.h"

struct store;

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

void store_begin(struct store *store);
/* On success all since store_begin is on disk; on failure none of it is. */
int store_commit(struct store *store, struct error *err);
/* Copies the write-ahead log into the database if it is long, or if it is not short and the daemon
 * is `at_leisure`. Commits never do, because an alert may be waiting for one. */
void store_tidy(struct store *store, bool at_leisure);
/* Reports and clears a failure outside a transaction. */
int store_check(struct store *store, struct error *err);
/* True once a failure has shown the database to be damaged, so that retrying is useless. */
bool store_is_damaged(const struct store *store);

/* A number that moves whenever a row is written. */
int64_t store_changes(const struct store *store);

/* Single values, by name. One that was never set is `fallback`, or NULL. The caller frees text. */
int64_t store_get_number(struct store *store, const char *key, int64_t fallback);
void store_set_number(struct store *store, const char *key, int64_t value);
char *store_get_text(struct store *store, const char *key);
void store_set_text(struct store *store, const char *key, const char *value);
