/* save_trouble.h - how a daemon that cannot write its state lets `status` know.
 *
 * No file can carry that news, so the lock on the state directory does. It covers the whole lock
 * file while all is well, and otherwise as many bytes as the trouble's number. */
#pragma once

#include "daemon/store/store.h"

enum save_trouble {
    SAVE_FINE,
    SAVE_DISK_FULL,
    SAVE_FAILING, /* for any other reason */
};

/* For the daemon. `failure` is that of its last cycle, or NULL. A full disk counts even while
 * commits still fit into the files as they are. */
enum save_trouble save_trouble_find(const struct store *store, const struct error *failure);
void save_trouble_show(const struct store *store, enum save_trouble trouble);

/* What the daemon that has locked the directory shows. */
enum save_trouble save_trouble_read(const char *directory);
