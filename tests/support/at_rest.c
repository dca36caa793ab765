/* One look through /proc is not enough, because a thread may wake another that was already seen
 * and then go to sleep. So two looks must agree on how often each thread has been switched. */
#include "support/at_rest.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STRANGER_SLOTS = 1 << 15,
    MAX_PROCESSES = 1024,
    STATUS_BYTES = 8192,
};

/* The inodes in /proc of processes that are not ours, by process id. A reused id has a new one. */
static ino_t strangers[STRANGER_SLOTS];

/* The test and its descendants, as last listed. */
static long ours[MAX_PROCESSES];
static size_t our_count;

/* The text is empty if the thread has gone. */
static void read_thread_file(long process, long thread, const char *name, char *text, size_t size)
{
    char path[96];

    snprintf(path, sizeof(path), "/proc/%ld/task/%ld/%s", process, thread, name);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);

    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

/* Returns -1 if the status has no such line. */
static long status_number(const char *status, const char *key)
{
    const char *line = strstr(status, key);

    return line ? strtol(line + strlen(key), NULL, 10) : -1;
}

/* Returns the test's own id for a descendant, 0 for a stranger, or -1 if a process has gone. */
static long find_ancestor(long process)
{
    char status[STATUS_BYTES];

    while (process > 0 && process != getpid()) {
        read_thread_file(process, process, "status", status, sizeof(status));
        process = status_number(status, "\nPPid:");
    }
    return process;
}

/* Returns false if the thread is busy. Otherwise it adds the thread to the fingerprint. */
static bool look_at_thread(long process, long thread, uint64_t *fingerprint)
{
    char text[STATUS_BYTES];

    read_thread_file(process, thread, "status", text, sizeof(text));
    if (!text[0] || strstr(text, "\nState:\tR") || strstr(text, "\nState:\tD"))
        return false;
    *fingerprint = *fingerprint * 31 + (uint64_t)thread;
    *fingerprint = *fingerprint * 31 + (uint64_t)status_number(text, "\nvoluntary_ctxt_switches:");

    /* A thread that is preempted on its way to sleep shows as asleep in its status, but not here.
     */
    read_thread_file(process, thread, "syscall", text, sizeof(text));
    return strcmp(text, "running\n") != 0;
}

static bool look_at_process(long process, uint64_t *fingerprint)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%ld/task", process);

    DIR *threads = opendir(path);
    long own_thread = syscall(SYS_gettid);
    bool rests = true;

    *fingerprint = *fingerprint * 31 + (uint64_t)process;
    if (!threads)
        return true; /* it has gone, and the next list will differ */
    for (const struct dirent *entry; rests && (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);

        if (thread > 0 && thread != own_thread)
            rests = look_at_thread(process, thread, fingerprint);
    }
    closedir(threads);
    return rests;
}

static void find_our_processes(void)
{
    DIR *processes = opendir("/proc");

    if (!processes)
        abort();
    our_count = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        long process = strtol(entry->d_name, NULL, 10);
        ino_t *stranger = &strangers[process % STRANGER_SLOTS];

        if (process == 0 || *stranger == entry->d_ino)
            continue;

        long ancestor = find_ancestor(process);

        if (ancestor == 0)
            *stranger = entry->d_ino;
        else if (our_count < MAX_PROCESSES)
            ours[our_count++] = process;
        else
            abort();
    }
    closedir(processes);
}

/* The newest process goes first, as the likeliest to be busy. */
static bool look(uint64_t *fingerprint)
{
    for (size_t i = our_count; i > 0; i--)
        if (!look_at_process(ours[i - 1], fingerprint))
            return false;
    return true;
}

/* Listing /proc is the dearest part, so the first look makes do with the last call's list. */
bool all_at_rest(void)
{
    uint64_t first = 0;
    uint64_t second = 0;

    if (!look(&first))
        return false;
    find_our_processes();
    return look(&second) && first == second;
}
