#include "subject.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "sink.h"

const char *peer_name(enum peer peer)
{
    static const char *const names[] = {"floor", "jobherald", "syslog-ng"};

    return names[peer];
}

pid_t subject_start(const char *const *command)
{
    pid_t pid = fork();

    require(pid >= 0, "cannot fork");
    if (pid > 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("out", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), STDOUT_FILENO);
    dup2(open("log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), STDERR_FILENO);
    execvp(command[0], (char *const *)command);
    _exit(127);
}

/* Takes over `text`. */
static void write_file(const char *path, char *text)
{
    require(files_replace(path, span_of(text), 0600) == 0, "cannot write %s", path);
    free(text);
}

static pid_t start_syslog_ng(int files)
{
    char *here = getcwd(NULL, 0);

    write_file(
        "syslog-ng.conf",
        xasprintf("@version: 3.38\n@define here \"%s\"\n@define bench \"%s\"\n@define port %d\n"
                  "@define files %d\n@define window %d\n@include \"%s/syslog-ng.conf\"\n",
                  here, BENCH_DIR, sink_port(), 2 * files, 200 * files, BENCH_DIR));
    free(here);
    return subject_start(COMMAND("syslog-ng", "--foreground", "--no-caps", "--stderr", "--cfgfile",
                                 "syslog-ng.conf", "--persist-file", "state/persist", "--pidfile",
                                 "state/pid", "--control", "state/control"));
}

pid_t peer_start(enum peer peer, const char *settings, int files)
{
    mkdir("state", 0750);
    if (peer == PEER_FLOOR)
        return subject_start(COMMAND(FLOOR_PROGRAM, label_printf("%d", sink_port()).text));
    if (peer == PEER_SYSLOG_NG)
        return start_syslog_ng(files);
    write_file(
        "jobherald.ini",
        xasprintf("[destination sink]\ntype = webhook\nurl = http://127.0.0.1:%d/\nproxy = none\n"
                  "[route failures]\nto = sink\n"
                  "[watch main]\ndirectory = captures\nbackfill = all\n%s\n",
                  sink_port(), settings));
    return subject_start(
        COMMAND(JOBHERALD_PROGRAM, "run", "-c", "jobherald.ini", "--state-dir", "state"));
}

struct cost subject_finish(pid_t pid, int signal)
{
    double peak = signal ? subject_megabytes(pid, "VmHWM") : 0;
    struct buffer log = {0};
    struct rusage usage;
    int status;

    if (signal)
        kill(pid, signal);
    wait4(pid, &status, 0, &usage);
    files_read("log", 0, 4096, &log, &(struct stat){0});
    require(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == signal),
            "a program ended with status %#x:\n%s", (unsigned)status, buffer_text(&log));
    buffer_free(&log);
    return (struct cost){
        .cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
        /* rusage also counts the benchmark's own pages, from before the exec. */
        .megabytes = signal ? peak : (double)usage.ru_maxrss / 1024,
    };
}

double subject_cpu_seconds(pid_t pid)
{
    struct timespec used = {0};
    clockid_t clock;

    require(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0,
            "process %d is gone", pid);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

double subject_megabytes(pid_t pid, const char *line)
{
    struct buffer status = {0};

    files_read(label_printf("/proc/%d/status", pid).text, 0, 1 << 20, &status, &(struct stat){0});
    const char *found = strstr(buffer_text(&status), line);
    double megabytes = found ? strtod(found + strlen(line) + 1, NULL) / 1024 : 0;

    require(found != NULL, "process %d is gone", pid);
    buffer_free(&status);
    return megabytes;
}

int subject_descriptors(pid_t pid)
{
    DIR *directory = opendir(label_printf("/proc/%d/fd", pid).text);
    int count = 0;

    require(directory != NULL, "process %d is gone", pid);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    if (directory)
        closedir(directory);
    return count;
}

void subject_await_calm(pid_t pid, double share)
{
    const double step = 2;
    double deadline = now_seconds() + 600;
    double before;

    do {
        before = subject_cpu_seconds(pid);
        sleep_until(now_seconds() + step);
        require(now_seconds() < deadline, "process %d never calms down", pid);
    } while (subject_cpu_seconds(pid) - before > share * step);
}
