/* load.h - a cluster of running jobs, each of which gets a snapshot in its turn. */
#pragma once

#include "common/base/buffer.h"

struct load {
    int live;
    int *jobs;  /* the job in each place; one that ends is replaced by a new one */
    int *steps; /* its next snapshot */
    int next_job;
    int turn;
    int failures;
    int keep_files; /* of ended jobs; the older ones are deleted. 0: all */
    int *ended;
    int ended_count;
    struct buffer text;

    /* The failures of the last load_run, and when each was written. */
    int *failed;
    double *failed_at;
    size_t failed_count;
};

/* Writes each job's first snapshot. */
struct load load_create(int live);
void load_free(struct load *load);

struct rates {
    double seconds;
    double appends; /* these three are per second, and the first includes the others */
    double ends;
    double failures;
};
void load_run(struct load *load, struct rates rates);
