/* faults.h - the faults that have begun and not ended. Their table is named `episodes`. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event_kind.h"
#include "daemon/store/store.h"

/* When the subject's fault of this kind began; UNKNOWN if it is not in one. */
int64_t faults_started_ms(struct store *store, const char *subject, enum event_kind kind);
/* `channel` is the one that is told of the fault because no route takes it, or NULL. `is_muted` is
 * true if a mute keeps it from everyone. */
void faults_open(struct store *store, const char *subject, enum event_kind kind, int64_t now_ms,
                 const char *channel, bool is_muted);
/* That channel, or NULL. The caller frees it. */
char *faults_channel(struct store *store, const char *subject, enum event_kind kind);
bool faults_is_muted(struct store *store, const char *subject, enum event_kind kind);
void faults_rename_destination(struct store *store, const char *old, const char *new);
void faults_close(struct store *store, const char *subject, enum event_kind kind);
/* The subjects that are in a fault of this kind. */
struct strings faults_subjects(struct store *store, enum event_kind kind);
/* Closes the faults of watches that are no longer in store/watches.h. */
void faults_close_unwatched(struct store *store);
