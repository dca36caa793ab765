/* folder.h - where one `follow` keeps all that it has.
 *
 * The folder holds captures/, state/, the log of a detached one, and a lock like the state's. One
 * that follows named jobs has a folder for those, so that several can run at once. */
#pragma once

#include "common/base/error.h"
#include "common/base/string_list.h"
#include "daemon/store/lock.h"

/* Which process, on which host, has a folder of `follow`. */

/* The file in the folder that says so. */
#define RUNNER_NAME "pid"

/* Call it with the folder's lock held. */
int runner_note(const char *folder, struct error *err);
/* True if a process has the folder, here or on another host. */
bool runner_exists(const char *folder);
/* Fails, with an error that says where that runs. */
int runner_report(const char *folder, struct error *err);
/* Returns 1 once it has stopped the process that has the folder, 0 if none has, and -1 on failure.
 */
int runner_stop(const char *folder, struct error *err);

/* NULL for a user with no home. The caller frees it, and each result below. */
char *folder_of(const struct strings *named);
/* All that the user has: the one for all their jobs first, and then the newest. */
struct strings folder_list(void);
/* The state directory that best answers a query, about `label` unless that is NULL; or NULL. */
char *folder_find_state(const char *label);

/* Makes it if need be, and takes it for this process. A finished one is emptied. If another has it,
 * the error says where that runs. `recipients` is a short text, or NULL: when it changes, the state
 * is begun afresh, so that they are told all. */
int folder_take(const char *folder, const char *recipients, struct state_lock *lock,
                struct error *err);
/* Its named jobs have all been told. It stays for queries, until it is needed again or a week old.
 */
void folder_mark_finished(const char *folder);
