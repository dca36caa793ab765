#include "load.h"

#include <unistd.h>

#include "bench.h"
#include "captures.h"

static void append(struct load *load, int place, const char *state)
{
    captures_add(&load->text, load->jobs[place], state, load->steps[place]++);
    captures_append(load->jobs[place], &load->text);
}

static void start_job(struct load *load, int place)
{
    load->jobs[place] = load->next_job++;
    load->steps[place] = 20;
    append(load, place, "RUNNING");
}

struct load load_create(int live)
{
    struct load load = {.live = live, .next_job = FIRST_JOB};

    load.jobs = xcalloc((size_t)live, sizeof(int));
    load.steps = xcalloc((size_t)live, sizeof(int));
    captures_reset();
    for (int place = 0; place < live; place++)
        start_job(&load, place);
    sync();
    return load;
}

void load_free(struct load *load)
{
    free(load->jobs);
    free(load->steps);
    free(load->ended);
    free(load->failed);
    free(load->failed_at);
    buffer_free(&load->text);
}

static void end_job(struct load *load, int place, bool fails)
{
    int job = load->jobs[place];

    captures_add(&load->text, job, fails ? "FAILED" : "COMPLETED", load->steps[place]);
    if (fails) {
        load->failed[load->failed_count] = job;
        load->failed_at[load->failed_count++] = now_seconds();
        load->failures++;
    }
    captures_append(job, &load->text);
    load->jobs[place] = 0;
    load->ended = array_grow(load->ended, (size_t)load->ended_count, sizeof(int));
    load->ended[load->ended_count++] = job;
    if (load->keep_files > 0 && load->ended_count > load->keep_files)
        captures_remove(load->ended[load->ended_count - load->keep_files - 1]);
}

void load_run(struct load *load, struct rates rates)
{
    const int refill_after = 17; /* turns, so that a new job's file is not part of a latency */
    int appends = (int)(rates.seconds * rates.appends);
    double start = now_seconds();
    int ends = 0;
    /* Ends come at uneven times, or they could keep in step with a timer of the daemon's. */
    unsigned seed = 1;
    double chance = 0;

    load->failed = xrealloc(load->failed, (size_t)appends * sizeof(int));
    load->failed_at = xrealloc(load->failed_at, (size_t)appends * sizeof(double));
    load->failed_count = 0;
    for (int i = 0; i < appends; i++) {
        double elapsed = i / rates.appends;
        int place = load->turn++ % load->live;
        int earlier = (place + load->live - refill_after) % load->live;

        sleep_until(start + elapsed);
        if (load->jobs[earlier] == 0)
            start_job(load, earlier);
        if (ends + chance < elapsed * rates.ends) {
            chance = (double)rand_r(&seed) / RAND_MAX;
            end_job(load, place, (double)load->failed_count < elapsed * rates.failures);
            ends++;
        } else {
            append(load, place, "RUNNING");
        }
    }
}
