/* subject.h - a program under measurement, which watches captures/ and keeps its state in state/.
 */
#pragma once

#include <sys/types.h>

#include "bench.h"

#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})

enum peer {
    PEER_FLOOR,
    PEER_JOBHERALD,
    PEER_SYSLOG_NG,
    PEER_COUNT,
};

const char *peer_name(enum peer peer);

/* Starts the peer, posting to the sink, with state/ as it is. `settings` are more lines for
 * jobherald's [watch]; `files` is how many syslog-ng must expect. */
pid_t peer_start(enum peer peer, const char *settings, int files);

/* Starts a command with its stdout in the file "out". It dies with the benchmark. */
pid_t subject_start(const char *const *command);
/* Waits for it to end well, after `signal` unless that is 0. Returns all that it used. */
struct cost subject_finish(pid_t pid, int signal);

double subject_cpu_seconds(pid_t pid);
/* A line of /proc/PID/status, such as "VmRSS", in MB. */
double subject_megabytes(pid_t pid, const char *line);
int subject_descriptors(pid_t pid);

/* Waits until it uses under `share` of a core. */
void subject_await_calm(pid_t pid, double share);
