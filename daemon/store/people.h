/* people.h - what services have said of e-mail addresses: their ids, or that they know none. */
#pragma once

#include "daemon/store/store.h"

/* "" if the service knows no such address, NULL if it must be asked. The caller frees it. */
char *people_find(struct store *store, const char *destination, const char *email, int64_t now_ms);
void people_save(struct store *store, const char *destination, const char *email, const char *id,
                 int64_t expires_ms);
void people_forget(struct store *store, const char *destination);
