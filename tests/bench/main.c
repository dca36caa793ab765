#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"
#include "sink.h"

static const struct {
    const char *name;
    void (*run)(void);
} parts[] = {
    {"backlog", bench_backlog}, {"live", bench_live},     {"scale", bench_scale},
    {"restart", bench_restart}, {"scan", bench_scan},     {"queries", bench_queries},
    {"pauses", bench_pauses},   {"growth", bench_growth}, {"collector", bench_collector},
    {"size", bench_state_size}, {"soak", bench_soak},     {"sacct", bench_from_slurm},
};

void require(bool condition, const char *format, ...)
{
    va_list arguments;

    if (condition)
        return;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

bool is_chosen(const char *row)
{
    const char *wanted = getenv("BENCH_ROWS");

    return !wanted || strstr(row, wanted);
}

void print_target(const char *what, double figure, double limit, const char *unit)
{
    printf("  %-6s %s: %.3g%s (at most %g%s)\n", figure <= limit ? "met" : "MISSED", what, figure,
           unit, limit, unit);
}

double now_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_until(double seconds)
{
    struct timespec until = {.tv_sec = (time_t)seconds};

    until.tv_nsec = (long)((seconds - (double)until.tv_sec) * 1e9);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static int remove_cb(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_cb, 16, FTW_DEPTH | FTW_PHYS);
}

static int compare_doubles(const void *first, const void *second)
{
    double difference = *(const double *)first - *(const double *)second;

    return (difference > 0) - (difference < 0);
}

double percentile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof(*values), compare_doubles);
    return values[(size_t)(share * (double)(count - 1) + 0.5)];
}

int main(int argc, char **argv)
{
    require(argc > 2 && chdir(argv[1]) == 0, "usage: bench EMPTY_DIRECTORY PART...");
    setvbuf(stdout, NULL, _IOLBF, 0);
    sink_start();
    for (int i = 2; i < argc; i++) {
        size_t part = 0;

        while (part < ARRAY_SIZE(parts) && strcmp(parts[part].name, argv[i]) != 0)
            part++;
        require(part < ARRAY_SIZE(parts), "there is no part named %s", argv[i]);
        putchar('\n');
        parts[part].run();
        remove_tree("captures");
        remove_tree("state");
    }
    return 0;
}
