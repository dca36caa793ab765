/* program.h - runs one of Slurm's commands: no shell, a fixed environment, and limits. */
#pragma once

#include "common/base/error.h"
#include "common/base/process.h"

/* Seeks argv[0] in PATH. Returns 0 if the program exited with 0. Either way the caller frees
 * `output`, which holds what was written, and no child is left. */
int program_run(const struct program *program, struct output *output, struct error *err);
