/* cursors.h - how far each watched file has been read, and each directory's backfill cutoff. */
#pragma once

#include "settings/settings.h"
#include "store/store.h"
#include "watch/batch.h"

/* A directory as one watch selects from it. Renaming the watch does not change it. */
struct source {
    int64_t id;
    int64_t cutoff_ms; /* Unix time: files modified before it are history on the first scan */
    bool scanned;      /* that scan is over */
};

/* Finds the watch's source, or adds it. A directory keeps the first cutoff that it was given. */
struct source sources_register(struct store *store, const struct watch_settings *watch,
                               int64_t cutoff_ms, int64_t now);
void sources_mark_scanned(struct store *store, int64_t source);
/* Keeps the source's cursors from retention. */
void sources_mark_used(struct store *store, int64_t source, int64_t now);

void cursors_save(struct store *store, int64_t source, const struct batch *batch);
void cursors_forget(struct store *store, int64_t source, const char *path);

typedef void cursor_f(void *context, const char *path, const struct cursor *cursor,
                      const char *problem);
void cursors_each(struct store *store, int64_t source, cursor_f *visit, void *context);
