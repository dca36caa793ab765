/* mail_threads.h - the first message that a destination accepted on each job or array. */
#pragma once

#include "common/base/hash.h"
#include "daemon/store/store.h"

/* That message's name, or NULL. The caller frees it. */
char *mail_threads_find(struct store *store, const char *destination, const struct hash128 *key);
/* Changes nothing if the thread has begun. */
void mail_threads_begin(struct store *store, const char *destination, const struct hash128 *key,
                        const char *message, int64_t now);
