/* process.h - starting a child process, watching it and ending it. */
#pragma once

#include <sys/types.h>

#include "common/base/buffer.h"

/* What to run, and within which limits. */
struct program {
    const char *const *argv; /* ends with NULL */
    int64_t limit_ms;
    size_t limit_bytes; /* of the standard output that is gathered */
    /* May be NULL. It is called after each read, and drops from the text what it has dealt with. */
    void (*take)(void *context, struct buffer *text);
    void *context;
};

/* What a program is given when it starts. It also starts with no signal blocked. */
struct process_setup {
    const char *file;         /* sought in PATH unless it has a slash */
    char *const *environment; /* ends with NULL */
    int output_fd;            /* its standard output; -1 to gather that in a struct output */
    /* It reads /dev/null, and leads a process group, which is killed with it. */
    bool has_own_group;
    bool dies_of_sigpipe; /* even if this process ignores SIGPIPE */
    /* The run is cancelled when this descriptor hangs up or has these poll events; -1 for none. */
    int cancel_fd;
    short cancel_events;
};

/* What a run of a program gave. A zeroed one is empty. */
struct output {
    struct buffer text;
    struct buffer complaints; /* the start of its standard error */
    int start_error;          /* the errno value, after PROCESS_NOT_STARTED */
    int status;               /* as waitpid gives it, after PROCESS_ENDED */
};

enum process_result {
    PROCESS_ENDED,
    PROCESS_NOT_STARTED,
    PROCESS_TIMED_OUT,
    PROCESS_CANCELLED,
    PROCESS_WROTE_TOO_MUCH,
};

/* Runs the program until it ends or has to be killed, so no child is left. It does not wait for
 * a process that the program leaves behind, beyond a second of silence on the output. Whatever the
 * result, the caller frees `output`, which holds what was written. */
enum process_result process_run(const struct program *program, const struct process_setup *setup,
                                struct output *output);
/* Leaves it zeroed. */
void output_free(struct output *output);

/* The two kinds of fork below are only for a process that has one thread. */

/* As fork, with a pipe from the child to the parent. Each finds its own end in `pipe_end`. */
pid_t process_fork_with_pipe(int *pipe_end);
/* Waits until a monotonic deadline for the child to send `size` bytes in one write, and says
 * whether it did. Then closes the pipe and kills the child, but does not reap it: a dead filesystem
 * can keep even a killed process. */
bool process_receive(pid_t pid, int pipe_end, int64_t deadline_ms, void *result, size_t size);

/* As fork, for a child that is killed when its parent ends. The child has `name` in ps, blocks no
 * signal, and gets none from the terminal. */
pid_t process_fork_dependant(const char *name);

/* Reaps the child if it has ended, without waiting. `status` is as waitpid gives it. */
bool process_has_ended(pid_t pid, int *status);
/* Waits for the child to end, and returns its status as waitpid gives it. */
int process_reap(pid_t pid);
