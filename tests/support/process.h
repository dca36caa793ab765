/* process.h - a child process of a test, run as systemd or a user would run it.
 *
 * It starts in the sandbox, with a NOTIFY_SOCKET of its own, TMPDIR inside the sandbox, and none
 * of the caller's proxy or colour variables. A sanitizer's report fails the test. A process that
 * still runs when the test passes is stopped as by process_stop; when the test fails, the kernel
 * kills it. The jobherald that was just built runs on the test's fake clock. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A NULL-ended list of strings. */
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process;

struct process_options {
    const char *program;    /* default: the jobherald that was just built */
    const char *const *env; /* ARGS("NAME=value", ...) */
    const char *input;      /* a file for stdin; default: /dev/null */
    bool terminal;          /* stdout and stderr are one terminal, read by process_stdout */
    bool obey_permissions;  /* file modes hold even when the tests run as root */
    bool as_nobody;         /* a user namespace shows it the test's user as "nobody" */
    bool faults;            /* it obeys faults.h */
    bool may_leak;          /* no leak check at its exit */
};

/* `options` may be NULL. `args` leaves out the program's name. */
struct process *process_start(const struct process_options *options, const char *const *args);

pid_t process_id(const struct process *process);
bool process_is_running(struct process *process);
void process_signal(struct process *process, int signal_number);

/* Waits for the end. Returns the exit status, or 128 plus the signal. */
int process_wait(struct process *process);

/* SIGTERM, after which it must exit with 0. */
void process_stop(struct process *process);

/* SIGKILL, which must be what ends it. */
void process_kill(struct process *process);

/* All that it has written so far. */
const char *process_stdout(const struct process *process);
const char *process_stderr(const struct process *process);
const char *process_notifications(const struct process *process);

/* Wait until `text` appears. They fail at once if the process ends without it. */
void process_await_stdout(struct process *process, const char *text);
void process_await_stderr(struct process *process, const char *text);
void process_await_notification(struct process *process, const char *text);
