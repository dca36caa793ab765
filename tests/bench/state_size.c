/* The state that each job leaves, when a fifth of them fail. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "captures.h"
#include "sink.h"
#include "subject.h"

enum {
    JOBS = 20000,
    AT_A_TIME = 1000,
    FAILS_ONE_IN = 5,
    SAMPLES = 20,
};

static void write_wave(int first, const char *state, int from_step, int to_step)
{
    struct buffer text = {0};

    for (int job = first; job < first + AT_A_TIME; job++) {
        const char *end = job % FAILS_ONE_IN ? "COMPLETED" : "FAILED";

        for (int step = from_step; step < to_step; step++)
            captures_add(&text, job, state ? state : end, step);
        captures_append(job, &text);
    }
    buffer_free(&text);
}

/* The daemon sees each wave run before it ends, for rows that change later fill pages less well. */
static double bytes_for_each_job(bool is_seen_waiting, int samples)
{
    struct stat database;

    captures_reset();
    remove_tree("state");
    sink_reset();

    pid_t pid = peer_start(PEER_JOBHERALD, "", 0);

    for (int done = 0; done < JOBS; done += AT_A_TIME) {
        if (is_seen_waiting)
            write_wave(FIRST_JOB + done, "PENDING", -1, 0);
        write_wave(FIRST_JOB + done, "RUNNING", 0, samples);
        subject_await_calm(pid, 0.02);
        write_wave(FIRST_JOB + done, NULL, samples, samples + 1);
        sink_await((done + AT_A_TIME) / FAILS_ONE_IN, "jobherald");
    }
    subject_await_calm(pid, 0.02);
    subject_finish(pid, SIGTERM);
    require(stat("state/state.db", &database) == 0, "there is no state");
    return (double)database.st_size / JOBS;
}

void bench_state_size(void)
{
    printf("State for each of %d jobs, of which a fifth fail\n", JOBS);
    print_target("a job that starts and ends", bytes_for_each_job(false, 1) / 1000, 1.4, " kB");
    printf("  One that also waits, and has %d samples: %.0f bytes\n", SAMPLES,
           bytes_for_each_job(true, SAMPLES));
}
