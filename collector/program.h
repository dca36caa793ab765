/* program.h - runs one of Slurm's commands: no shell, a fixed environment, and limits. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/span.h"

struct program {
    const char *const *argv; /* ends with NULL; argv[0] is sought in PATH */
    int64_t limit_ms;
    size_t limit_bytes; /* of its standard output */
    /* May be NULL. It is called after each read, and drops from the text what it has dealt with. */
    void (*take)(void *context, struct buffer *text);
    void *context;
};

/* A zeroed one is empty. */
struct output {
    struct buffer text;
    struct buffer complaints; /* the start of its standard error */
};

/* Returns 0 if the program exited with 0. Either way the caller frees `output`, which holds what
 * was written, and no child is left. */
int program_run(const struct program *program, struct output *output, struct error *err);

/* Leaves it zeroed. */
void output_free(struct output *output);
