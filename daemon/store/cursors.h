/* cursors.h - how far each watched file has been read, and what was wrong with it. */
#pragma once

#include "common/base/struct_fields.h"
#include "common/model/cursor.h"
#include "daemon/store/store.h"

/* A directory as one watch selects from it. Renaming the watch does not change it. */
struct source {
    int64_t id;
    int64_t cutoff_ms; /* Unix time: files modified before it are history on the first scan */
    bool scanned;      /* that scan is over */
};

/* Finds the source, or adds it. `selection` is any text that tells which files the watch reads.
 * A directory keeps the first cutoff that it was given. If a watch of that name and cluster had
 * another source in its last run, the new source's cutoff reaches back to that run. */
struct source sources_register(struct store *store, const char *watch, const char *directory,
                               const char *cluster, const char *selection, int64_t cutoff_ms,
                               int64_t now);
void sources_mark_scanned(struct store *store, int64_t source);
/* Keeps the source's cursors from retention. */
void sources_mark_used(struct store *store, int64_t source, int64_t now);

extern const struct fields cursor_fields;

void cursors_save(struct store *store, int64_t source, const char *path,
                  const struct cursor *cursor, struct file_problem problem);
void cursors_forget(struct store *store, int64_t source, const char *path);

typedef void cursor_f(void *context, const char *path, const struct cursor *cursor,
                      struct file_problem problem);
void cursors_each(struct store *store, int64_t source, cursor_f *visit, void *context);

/* Up to `limit` of the source's files that have a problem, and whose path holds `part`. */
typedef void file_problem_f(void *context, const char *path, const char *problem);
void cursors_with_problems(struct store *store, int64_t source, const char *part, int64_t limit,
                           file_problem_f *visit, void *context);

/* The source's files that hold no capture at all, and were modified after that Unix time. */
void cursors_each_unusable(struct store *store, int64_t source, int64_t after, cursor_f *visit,
                           void *context);
