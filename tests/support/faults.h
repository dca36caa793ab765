/* faults.h - a daemon whose filesystem, name look-ups and inotify limit the test controls.
 *
 * The test and preload/faults.c talk through files in the sandbox, which is the daemon's working
 * directory. A number is the target of a symbolic link, so that it changes in one step. */
#pragma once

#define FAULT_WATCH_LIMIT "fault-watch-limit"
/* While this is set, every filesystem is NFS and this host is "hostNUMBER".  A process keeps the
 * name that it first saw. Any host but the first is granted the state's lock, as with `nolock`. */
#define FAULT_NFS_HOST "fault-nfs-host"
/* While this is set, a write to a file fails with it as errno. */
#define FAULT_WRITE_ERROR "fault-write-error"
/* While this is set, every filesystem says that it has no room. */
#define FAULT_DISK_FULL "fault-disk-full"

/* While this is set, statx hangs on a path that holds FAULT_HUNG_NAME. It first adds a line to the
 * file FAULT_HANGS_BEGUN. */
#define FAULT_HANG "fault-hang"
#define FAULT_HUNG_NAME "stalled"
#define FAULT_HANGS_BEGUN "fault-hangs-begun"

/* A look-up of either name creates the first file, and stalls until the second exists. */
#define FAULT_SLOW_HOST "slow.invalid"
#define FAULT_SLOW_USER "slowuser" /* who then has root's groups */
#define FAULT_LOOKUP_BEGUN "fault-lookup-begun"
#define FAULT_LOOKUP_MAY_END "fault-lookup-may-end"

struct process;
struct process_options;

/* For any command. */
const struct process_options *faults_options(void);

/* As herald_start. */
struct process *faults_start_daemon(void);

/* Takes effect at once, and lasts across restarts. */
void faults_set(const char *fault, long number);

/* SIGSTOP, which has taken hold when this returns. SIGCONT undoes it. */
void faults_freeze(struct process *process);
