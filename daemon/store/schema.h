/* schema.h - the database's tables, and the steps from each format version to the next. */
#pragma once

#include "store/store.h"

/* Both refuse a database that is not ours, or is from a newer release. */
int schema_check(struct store *store, struct error *err);
int schema_upgrade(struct store *store, struct error *err);

/* True if the format is this release's own, as queries need. */
bool schema_is_current(struct store *store);
