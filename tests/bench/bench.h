/* bench.h - the benchmark's parts. Each runs in an empty working directory, checks that every
 * program found the right events, and prints its figures. */
#pragma once

#include "common/base/base.h"

void bench_backlog(void);
void bench_live(void);
void bench_scale(void);
void bench_restart(void);
void bench_scan(void);
void bench_queries(void);
void bench_pauses(void);
void bench_growth(void);
void bench_state_size(void);
void bench_collector(void);
void bench_from_slurm(void);
void bench_soak(void);

/* jobherald's figures for one size of work. */
struct cost {
    double cpu_seconds;
    double megabytes;
};
struct cost backlog_cost(int files);

/* Ends the benchmark unless `condition` holds. */
void require(bool condition, const char *format, ...) PRINTF_LIKE(2);

/* False if BENCH_ROWS is set, and the name of the row does not hold it. */
bool is_chosen(const char *row);

/* Prints a figure beside its upper limit, and whether that is met. */
void print_target(const char *what, double figure, double limit, const char *unit);

double now_seconds(void);
void sleep_until(double seconds);
void remove_tree(const char *path);

/* Sorts `values`. */
double percentile(double *values, size_t count, double share);
