/* program.h - runs one of Slurm's commands: no shell, a fixed environment, and limits. */
#pragma once

#include "common/base/error.h"
#include "common/base/process.h"

/* The request to stop: SIGTERM, SIGINT or SIGHUP. Once made, it stays made. */

/* From here on these signals no longer end the process. */
int stop_listen(struct error *err);

/* Waits at most `timeout_ms` for a request. Returns true if there is one. */
bool stop_wait(int64_t timeout_ms);
bool stop_requested(void);

/* Seeks argv[0] in PATH. Returns 0 if the program exited with 0. Either way the caller frees
 * `output`, which holds what was written, and no child is left. */
int program_run(const struct program *program, struct output *output, struct error *err);
