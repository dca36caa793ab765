/* mutes.h - the mutes of the settings, for `status`. */
#pragma once

#include "store/store.h"

void mutes_clear(struct store *store);
/* `until` is Unix time, or UNKNOWN for ever. */
void mutes_add(struct store *store, const char *name, int64_t until);

/* The mutes in force at `now`. */
typedef void mute_f(void *context, const char *name, int64_t until);
void mutes_in_force(struct store *store, int64_t now, mute_f *visit, void *context);
