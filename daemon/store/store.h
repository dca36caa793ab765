/* store.h - transactions on the state: one SQLite database, written by one daemon.
 *
 * Each table has a header of its own, whose functions return no errors. The first failure
 * sticks: later calls do nothing and find nothing, and store_commit or store_check reports it.
 * So act on nothing that was read until one of those has succeeded. */
#pragma once

#include "common/base/error.h"

struct store;

void store_begin(struct store *store);
/* On success all since store_begin is on disk; on failure none of it is. */
int store_commit(struct store *store, struct error *err);
/* Reports and clears a failure outside a transaction. */
int store_check(struct store *store, struct error *err);
/* True once a failure has shown the database to be damaged, so that retrying is useless. */
bool store_is_damaged(const struct store *store);

/* A number that moves whenever a row is written. */
int64_t store_changes(const struct store *store);
/* From any thread: makes the statement that is running fail. */
void store_interrupt(struct store *store);

/* The files of a state directory. */

#define DATABASE_NAME "state.db"
#define WAL_NAME DATABASE_NAME "-wal"
#define WAL_INDEX_NAME DATABASE_NAME "-shm"
#define LOCK_NAME "lock"
#define HOST_NAME "host"
