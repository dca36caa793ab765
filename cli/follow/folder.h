/* folder.h - where one `follow` keeps all that it has.
 *
 * The folder holds captures/, state/, the log of a detached one, and a lock like the state's. One
 * that follows named jobs has a folder for those, so that several can run at once. */
#pragma once

#include "common/base/error.h"
#include "common/base/string_list.h"
#include "daemon/store/lock.h"

/* The cluster that SLURM_CLUSTERS names, or NULL for this host's own. Each has its own folders. */
const char *followed_cluster(void);
/* Fails unless that is NULL or the name of one cluster. */
int followed_cluster_check(struct error *err);

/* The folder for those jobs, or for all the user's if none is named. NULL for a user with no home.
 * The caller frees it. */
char *folder_of(const struct strings *named);
/* The user's folders: the one for all their jobs first, and then the newest. The caller frees the
 * list. */
struct strings folder_list(void);
/* The state directory that best suits a query, about the job `label` unless that is NULL; or NULL.
 * The caller frees it. */
char *folder_find_state(const char *label);

/* Makes the folder if need be, and takes it for this process. A finished one is emptied. If another
 * process has it, the error says where that runs. `recipients` is a short text, or NULL: when it
 * changes, the state is begun afresh, so that the new recipients are told of everything. */
int folder_take(const char *folder, const char *recipients, struct state_lock *lock,
                struct error *err);
/* Notes that the folder's named jobs have all been told. It stays for queries, until it is needed
 * again or a week old. */
void folder_mark_finished(const char *folder);
/* Returns 1 once it has stopped the process that has the folder, 0 if none has, and -1 on failure.
 */
int runner_stop(const char *folder, struct error *err);
