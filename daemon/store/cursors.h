/* cursors.h - how far each watched file has been read, and what was wrong with it. */
#pragma once

#include "common/base/struct_fields.h"
#include "common/model/cursor.h"
#include "daemon/store/store.h"

extern const struct fields cursor_fields;

/* `problem` is the text of a struct file_problem. */
void cursors_save(struct store *store, int64_t source, const char *path,
                  const struct cursor *cursor, const char *problem);
void cursors_forget(struct store *store, int64_t source, const char *path);

typedef void cursor_f(void *context, const char *path, const struct cursor *cursor,
                      struct file_problem problem);
void cursors_each(struct store *store, int64_t source, cursor_f *visit, void *context);

/* Up to `limit` of the source's files that have a problem, and whose path holds `part`. */
typedef void file_problem_f(void *context, const char *path, const char *problem);
void cursors_with_problems(struct store *store, int64_t source, const char *part, int64_t limit,
                           file_problem_f *visit, void *context);
