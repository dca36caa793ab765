#include "collector/sstat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/capture_entry.h"
#include "collector/program.h"
#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/capture/values.h"
#include "common/model/hostlist.h"

#define MIN_LIMIT_MS (10 * SECOND_MS)

enum {
    MS_PER_JOB = 100,
    JOBS_PER_CALL = 100,
    MAX_OUTPUT_BYTES = 16 * 1024 * 1024,
    ENDED_STEPS_KEPT = 16, /* a step that only missed a sample must not be counted twice */
};

struct step_count {
    int64_t name_hash;
    int64_t cpu_seconds;
    int64_t read_bytes;
    int64_t written_bytes;
    bool is_live;      /* it was in the sample before */
    bool is_in_sample; /* that is being read */
};

/* A run's CPU time and I/O, kept for each step, because sstat forgets a step when it ends. */
struct step_counters {
    struct step_count *steps;
    size_t count;
    struct step_count forgotten; /* the sum of steps that ended long ago */
    int64_t changes;             /* how often a step began or ended */
};

struct measured_run {
    int64_t id;
    int64_t run_state_hash;
    int64_t asked_ms;  /* 0 if sstat has not been asked about it */
    bool has_counters; /* in this round's output */
    struct step_counters counters;
};

/* Notes one step of a sample. */
static void step_counters_note(struct step_counters *counters, struct step_count step)
{
    size_t i = 0;

    while (i < counters->count && counters->steps[i].name_hash != step.name_hash)
        i++;
    if (i == counters->count) {
        counters->steps = xrealloc(counters->steps, ++counters->count * sizeof(step));
        counters->steps[i] = (struct step_count){0};
    }
    step.cpu_seconds = MAX(step.cpu_seconds, counters->steps[i].cpu_seconds);
    step.is_live = counters->steps[i].is_live;
    step.is_in_sample = true;
    counters->steps[i] = step;
}

static void add_to(struct step_count *sum, const struct step_count *step)
{
    sum->cpu_seconds += step->cpu_seconds;
    sum->read_bytes += MAX(step->read_bytes, 0);
    sum->written_bytes += MAX(step->written_bytes, 0);
}

/* Ends the sample, and sets the counters of `activity`. */
static void step_counters_sum(struct step_counters *counters, struct activity *activity)
{
    struct step_count sum = counters->forgotten;
    size_t kept = 0;

    for (size_t i = 0; i < counters->count; i++) {
        struct step_count step = counters->steps[i];

        add_to(&sum, &step);
        counters->changes += step.is_live != step.is_in_sample;
        step.is_live = step.is_in_sample;
        step.is_in_sample = false;
        if (step.is_live || counters->count - i <= ENDED_STEPS_KEPT)
            counters->steps[kept++] = step;
        else
            add_to(&counters->forgotten, &step);
    }
    counters->count = kept;
    activity->cpu_seconds = sum.cpu_seconds;
    activity->read_bytes = sum.read_bytes;
    activity->written_bytes = sum.written_bytes;
    activity->step_changes = counters->changes;
}

static int64_t figure(struct span tres, const char *name)
{
    int64_t value = value_size(value_tres(tres, name), 1);

    return value < LARGEST_FIGURE ? value : UNKNOWN;
}

static void add_known(int64_t *sum, int64_t value)
{
    if (value != UNKNOWN)
        *sum = MIN(MAX(*sum, 0) + value, LARGEST_FIGURE);
}

/* The line is "ID.STEP|BYTES|cpu=...,mem=...|fs/disk=...". */
static void read_step(struct sstat *sstat, struct job_list *list, struct span line)
{
    struct span step = span_split(&line, '|');
    int64_t id = span_number(span_split(&step, '.'));
    struct listed_job *job = job_list_find(list, id);
    struct measured_run *run = map_find(&sstat->runs, MAP_KEY(id));
    int64_t task_peak = value_size(span_split(&line, '|'), 1);
    struct span in = span_split(&line, '|');
    int64_t cpu_seconds = value_cpu_time(value_tres(in, "cpu"));

    if (!job || !job->usage || !run)
        return;

    struct usage *usage = job->usage;

    usage->task_memory = MAX(usage->task_memory, task_peak);
    add_known(&usage->total_memory, figure(in, "mem"));
    usage->virtual_memory = MAX(usage->virtual_memory, figure(in, "vmem"));
    add_known(&usage->activity.gpu_percent, figure(in, "gres/gpuutil"));
    add_known(&usage->activity.gpu_memory, figure(in, "gres/gpumem"));
    if (cpu_seconds == UNKNOWN || !step.start)
        return;
    run->has_counters = true;
    step_counters_note(&run->counters,
                       (struct step_count){.name_hash = hash_bytes(step.start, span_length(step)),
                                           cpu_seconds,
                                           figure(in, "fs/disk"),
                                           figure(line, "fs/disk")});
}

static bool note_gpu_node(void *nodes, const char *host)
{
    map_get(nodes, span_of(host), 0);
    return false;
}

static bool lacks_gpu_figures(void *nodes, const char *host)
{
    return !map_find(nodes, span_of(host));
}

/* MIG devices and failed calls to the driver leave 0. So a GPU's figures of 0 are believed only on
 * nodes that have given a higher one. */
static void judge_gpu_figures(struct sstat *sstat, struct listed_job *job)
{
    struct activity *activity = &job->usage->activity;
    struct squeue_row row;

    if (activity->gpu_percent == UNKNOWN || !job_list_row(job, AFTER, &row))
        return;

    char *nodes = xstrndup(row.nodes.start, span_length(row.nodes));

    if (activity->gpu_percent > 0 || activity->gpu_memory > 0)
        hostlist_each(nodes, note_gpu_node, &sstat->gpu_nodes);
    else if (hostlist_each(nodes, lacks_gpu_figures, &sstat->gpu_nodes))
        activity->gpu_percent = activity->gpu_memory = UNKNOWN;
    free(nodes);
}

/* sstat exits with 0 even if Slurm refuses it. */
static bool was_refused(const struct output *output)
{
    const char *complaints = buffer_text(&output->complaints);

    return strstr(complaints, "Invalid user id") || strcasestr(complaints, "permission denied");
}

static int ask(struct sstat *sstat, struct job_list *list, struct measured_run **runs, size_t count,
               int64_t limit_ms, struct error *err)
{
    struct buffer ids = {0};
    struct output output = {0};

    for (size_t i = 0; i < count; i++) {
        buffer_printf_item(&ids, ",", "%" PRId64, runs[i]->id);
        runs[i]->asked_ms = clock_monotonic_ms();
    }

    const char *argv[] = {
        "sstat",       "--allsteps",      "--noheader",
        "--parsable2", "--noconvert",     "--format=JobID,MaxRSS,TRESUsageInTot,TRESUsageOutTot",
        "--jobs",      buffer_text(&ids), NULL};
    int result = program_run(&(struct program){argv, limit_ms, .limit_bytes = MAX_OUTPUT_BYTES},
                             &output, err);

    /* A line that was cut off has no newline. */
    for (struct span text = buffer_span(&output.text); span_find_byte(text, '\n');)
        read_step(sstat, list, span_split(&text, '\n'));
    if (!sstat->own_jobs_only && geteuid() != 0 && was_refused(&output)) {
        sstat->own_jobs_only = true;
        log_warning("sstat may not read other users' jobs, so their alerts will have no memory "
                    "figures; only root and SlurmUser may");
    }
    output_free(&output);
    buffer_free(&ids);
    return result;
}

static int compare_turns(const void *first_item, const void *second_item)
{
    const struct measured_run *first = *(struct measured_run *const *)first_item;
    const struct measured_run *second = *(struct measured_run *const *)second_item;
    int64_t difference = first->asked_ms - second->asked_ms;

    if (difference == 0)
        difference = second->id - first->id;
    return (difference > 0) - (difference < 0);
}

/* The runs that may be asked about, in the order of their turns. The caller frees the array. */
static struct measured_run **line_up(struct sstat *sstat, const struct job_list *list,
                                     size_t *count)
{
    struct measured_run **runs = NULL;
    struct squeue_row row;

    MAP_EACH (struct measured_run, run, &sstat->runs) {
        const struct listed_job *job = job_list_find(list, run->id);

        /* After a failure of squeue, a job has no row at all. */
        if (!job || (job_list_row(job, AFTER, &row) && squeue_row_class(&row) != STATE_SUSPENDED &&
                     entry_run_state_hash(&row) != run->run_state_hash)) {
            free(run->counters.steps);
            map_remove(&sstat->runs, run);
        }
    }
    for (size_t i = 0; i < list->count; i++) {
        if (!job_list_row(&list->jobs[i], AFTER, &row) || squeue_row_class(&row) != STATE_RUNNING ||
            (sstat->own_jobs_only && row.uid != geteuid()))
            continue;

        struct measured_run *run = map_get(&sstat->runs, MAP_KEY(row.id), sizeof(*run));

        run->id = row.id;
        run->run_state_hash = entry_run_state_hash(&row);
        runs = array_grow(runs, *count, sizeof(struct measured_run *));
        runs[(*count)++] = run;
    }
    if (runs)
        qsort(runs, *count, sizeof(struct measured_run *), compare_turns);
    return runs;
}

void sstat_measure(struct sstat *sstat, struct job_list *list, int64_t interval_ms)
{
    int64_t now_ms = clock_monotonic_ms();
    int64_t deadline = now_ms + MAX(interval_ms / 2, MIN_LIMIT_MS);
    size_t count = 0;
    struct measured_run **runs = line_up(sstat, list, &count);
    struct error err;
    int result = 0;

    /* Each job costs MS_PER_JOB of an allowance, of which at most one interval is saved up. */
    if (sstat->paid_until_ms == 0 || sstat->paid_until_ms < now_ms - interval_ms - MS_PER_JOB)
        sstat->paid_until_ms = now_ms - interval_ms;
    count = MIN(count, (size_t)((now_ms - sstat->paid_until_ms) / MS_PER_JOB));
    sstat->paid_until_ms += (int64_t)count * MS_PER_JOB;
    for (size_t i = 0; i < count; i++) {
        struct listed_job *job = job_list_find(list, runs[i]->id);

        job->usage = xcalloc(1, sizeof(*job->usage));
        *job->usage = usage_none();
    }
    for (size_t done = 0; done < count && !stop_requested(); done += JOBS_PER_CALL) {
        int64_t left = deadline - clock_monotonic_ms();

        if (left <= 0) {
            result = error_set(&err, "sstat: not done with every job in time");
            break;
        }
        result |= ask(sstat, list, runs + done, MIN(count - done, JOBS_PER_CALL), left, &err);
    }
    for (size_t i = 0; i < count; i++) {
        struct listed_job *job = job_list_find(list, runs[i]->id);

        judge_gpu_figures(sstat, job);
        if (runs[i]->has_counters)
            step_counters_sum(&runs[i]->counters, &job->usage->activity);
        runs[i]->has_counters = false;
    }
    if (result < 0 && !sstat->failure_told && !stop_requested()) {
        sstat->failure_told = true;
        log_warning("%s; alerts may have no memory figures", err.text);
    }
    free(runs);
}

void sstat_free(struct sstat *sstat)
{
    MAP_EACH (struct measured_run, run, &sstat->runs)
        free(run->counters.steps);
    map_free(&sstat->runs);
    map_free(&sstat->gpu_nodes);
}
