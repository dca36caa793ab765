/* schema.h - the database's tables, and the steps from each format version to the next. */
#pragma once

#include "daemon/store/store.h"

/* Both refuse a database that is not ours, or is from a newer release. */
int schema_check(struct store *store, struct error *err);
int schema_upgrade(struct store *store, struct error *err);

/* By the header alone, so it is true of a damaged database too. */
bool schema_file_is_ours(const char *path);

/* The stored format; 0 for an empty database. */
int64_t schema_version(struct store *store);
/* True if the stored format is this release's own. */
bool schema_is_current(struct store *store);
