/* runner.h - which process, on which host, has a folder of `follow`. */
#pragma once

#include "common/base/error.h"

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
