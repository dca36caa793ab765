/* program.h - runs one of Slurm's commands: no shell, a fixed environment, and limits. It also
 * listens for the request to stop, which interrupts a command and every wait of the collector. */
#pragma once

#include "common/base/error.h"
#include "common/base/process.h"

/* From here on SIGTERM, SIGINT and SIGHUP no longer end the process, but are a request to stop.
 * Once made, that stays made. */
int stop_listen(struct error *err);

/* Waits at most `timeout_ms` for a request. Returns true if there is one. */
bool stop_wait(int64_t timeout_ms);
bool stop_requested(void);

/* Seeks argv[0] in PATH. Returns 0 if the program exited with 0. Either way the caller frees
 * `output`, which holds what was written, and no child is left. */
int program_run(const struct program *program, struct output *output, struct error *err);

enum {
    MAX_CLUSTER_NAME_BYTES = 64
};

struct cluster_option {
    char text[sizeof("--clusters=") + MAX_CLUSTER_NAME_BYTES];
};

/* The option that keeps squeue, scontrol, sinfo or sacct to one cluster, even where a federation
 * shows all of its clusters. `cluster` is NULL for this host's own. */
struct cluster_option cluster_option(const char *cluster);
