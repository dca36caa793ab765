/* mutes.h - the mutes that commands have set; and those of the settings, for `status`. */
#pragma once

#include "daemon/store/store.h"

struct stored_mute {
    const char *name; /* for a mute that a command set, its id */
    int64_t starts;   /* both are Unix time, or UNKNOWN */
    int64_t until;
    const char *keys; /* its filters as a JSON object of texts; NULL if it is from the settings */
    const char *set_by;
    const char *why; /* may be NULL */
};

void mutes_clear_settings(struct store *store);
/* An id that no mute has had. */
int64_t mutes_next_id(struct store *store);
void mutes_add(struct store *store, const struct stored_mute *mute);
/* Returns false if no command has set one with that id. */
bool mutes_remove(struct store *store, const char *id);

/* The mutes that have not ended by `now`. */
typedef void mute_f(void *context, const struct stored_mute *mute);
void mutes_each(struct store *store, int64_t now, mute_f *visit, void *context);
