/* copy.h - whole copies of an open database. */
#pragma once

#include "daemon/store/sql.h"

/* Writes and syncs one at `path`, in place of what is there. On failure it leaves none. */
int copy_to_file(struct store *store, const char *path, struct error *err);

/* Connects the store to a private copy in a temporary file, which it may change. */
int copy_for_private_use(struct store *store, struct error *err);
