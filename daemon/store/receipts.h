/* receipts.h - which destination has accepted which event, for a state that is restored.
 *
 * The daemon appends each receipt to a text file beside the database, so that the receipts outlive
 * a database that is damaged or deleted. Only a restore reads that file. It fills the table
 * `receipts`, which keeps the restored state from sending those events again. A receipt that is
 * lost costs a repeat, and never an alert. */
#pragma once

#include "common/base/hash.h"
#include "daemon/store/store.h"

#define RECEIPTS_NAME "receipts"
#define OLD_RECEIPTS_NAME RECEIPTS_NAME ".old"

/* As a receipt's destination, this stands for all of them. */
#define EVERY_DESTINATION ""

/* Appends the receipts for a message that was accepted to the file. That is no part of the
 * transaction, and a failure is ignored. */
void receipts_write(struct store *store, int64_t message);

/* Gives a database of any format the table. */
void receipts_create_table(struct store *store);
/* Adds the files of a state directory to the table. Returns false if they hold no receipt. */
bool receipts_read_files(struct store *store, const char *directory);
void receipts_add(struct store *store, const struct hash128 *id, const char *destination,
                  int64_t observed_at);
/* When the table says that the event was first raised, or UNKNOWN. */
int64_t receipts_observed_at(struct store *store, const struct hash128 *id);
/* True if the table says that the destination is not to get the event again. */
bool receipts_has(struct store *store, const struct hash128 *id, const char *destination);
/* True only if the event went to that very destination. */
bool receipts_name(struct store *store, const struct hash128 *id, const char *destination);
