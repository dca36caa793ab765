/* `report --from-slurm` over a million jobs, from a stand-in for sacct that makes them up. */
#include <jansson.h>
#include <stdio.h>
#include <sys/stat.h>

#include "subject.h"

enum {
    JOBS = 1000000,
    LIMIT_MEGABYTES = 64,
};

/* awk's expressions, of the job's number i. */
static const struct {
    const char *name;
    int days; /* over which the ends are spread */
    const char *label;
    int failing_one_in;
} rows[] = {
    {"over 80 days, one in ten failed", 80, "i", 10},
    {"on one day, all failed", 1, "i", 1},
    {"in one array, all failed", 1, "1 \"_\" i", 1},
    {"on one day, each an array, all failed", 1, "i \"_0\"", 1},
};

/* It gives the jobs of the day that is asked for, each with a batch step, and out of order. */
static const char script[] =
    "#!/bin/sh\n"
    "[ \"$1\" != --version ] || exec echo slurm 24.11.5\n"
    "while [ $# -gt 0 ]; do\n"
    "    case $1 in --delimiter) d=$2 ;; --starttime) since=${2#uts} ;; esac; shift\n"
    "done\n"
    "exec awk -v OFS=\"$d\" -v date=\"$(date -d @$since +%%F)\" "
    "-v day=$(((since - 1767225600) / 86400)) -v days=%d -v jobs=%d 'BEGIN {\n"
    "    if (day < 0 || day >= days) exit\n"
    "    for (i = day * jobs / days + 1; i <= (day + 1) * jobs / days; i++) {\n"
    "        s = i * 7919 %% 86400\n"
    "        end = sprintf(\"%%sT%%02d:%%02d:%%02d\", date, s / 3600, s / 60 %% 60, s %% 60)\n"
    "        failed = i %% %d == 0; state = failed ? \"FAILED\" : \"COMPLETED\"\n"
    "        code = failed ? (1 + i %% 5) \":0\" : \"0:0\"; label = %s; start = date "
    "\"T00:00:00\"\n"
    "        for (row = 0; row < 2; row++) {\n"
    "            step = row ? \".batch\" : \"\"\n"
    "            print i step, label step, 1000 + i %% 2000, \"user\" i %% 2000, state, code, "
    "start,\n"
    "                start, end, \"00:10:00\", \"01:00:00\", \"09:00.000\", \"\", \"\",\n"
    "                \"node\" i %% 1000, \"main\", \"lab\" i %% 200, \"normal\",\n"
    "                \"cpu=4,mem=8G,node=1\", \"train\", \"/home/user\", \"0:0\", start, "
    "\"bench\", \"\"\n"
    "        }\n"
    "    }\n"
    "}'\n";

static void measure(size_t row)
{
    FILE *file = fopen("sacct", "w");

    require(file, "cannot write the stand-in for sacct");
    fprintf(file, script, rows[row].days, JOBS, rows[row].failing_one_in, rows[row].label);
    require(fclose(file) == 0 && chmod("sacct", 0755) == 0, "cannot write the stand-in for sacct");

    double began = now_seconds();
    struct cost cost = subject_finish(
        subject_start(COMMAND("env", "TZ=UTC0", "PATH=.:/usr/bin:/bin", JOBHERALD_PROGRAM, "report",
                              "--from-slurm", "--since", "90d", "--until", "2026-04-01", "--json")),
        0);
    json_t *report = json_load_file("out", 0, NULL);
    json_int_t failed = json_integer_value(json_object_get(report, "failed"));
    json_int_t completed = json_integer_value(json_object_get(report, "completed"));

    require(failed == JOBS / rows[row].failing_one_in && failed + completed == JOBS,
            "the report has %lld failed and %lld completed jobs", failed, completed);
    printf("  %s: %.0f s, and %.0f s of CPU with the stand-in\n", rows[row].name,
           now_seconds() - began, cost.cpu_seconds);
    print_target("memory", cost.megabytes, LIMIT_MEGABYTES, " MB");
    json_decref(report);
}

void bench_from_slurm(void)
{
    puts("report --from-slurm, over a million jobs");
    for (size_t row = 0; row < ARRAY_SIZE(rows); row++)
        if (is_chosen(rows[row].name))
            measure(row);
}
