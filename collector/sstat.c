#include "collector/sstat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/capture_entry.h"
#include "collector/live_steps.h"
#include "collector/program.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/model/hostlist.h"

#define MIN_LIMIT_MS (8 * SECOND_MS) /* the next round's ends may be waiting */
#define STEP_FORMAT "--Format=JobID:|,StepID:|,Nodes:|"

enum {
    MS_PER_JOB = 100,
    SHARES = 4, /* of which jobs with errors leave one to the others */
    JOBS_PER_CALL = 100,
    MAX_OUTPUT_BYTES = 16 * 1024 * 1024,
};

struct measured_run {
    int64_t id;
    int64_t run_state_hash;
    int64_t asked_ms; /* 0 if sstat has not been asked about it */
    bool goes_first;
    bool has_rows; /* in this round's output */
    struct live_steps steps;
};

/* The job's run, if it has its turn in this round. An array's own id stands for all its tasks, so
 * Slurm also answers about others. */
static struct measured_run *run_in_turn(const struct sstat *sstat, const struct job_list *list,
                                        int64_t id)
{
    const struct listed_job *job = job_list_find(list, id);

    return job && job->usage ? map_find(&sstat->runs, MAP_KEY(id)) : NULL;
}

/* The line is "ID.STEP|BYTES|cpu=...,mem=...|fs/disk=...". */
static void read_row(struct sstat *sstat, const struct job_list *list, struct span line)
{
    struct span step = span_split(&line, '|');
    struct measured_run *run = run_in_turn(sstat, list, span_number(span_split(&step, '.')));
    struct span task_memory = span_split(&line, '|');
    struct span in = span_split(&line, '|');

    if (!run || !step.start)
        return;
    run->has_rows = true;
    live_steps_note_row(&run->steps, step, task_memory, in, line);
}

/* The line is "ID|LABEL.STEP|NODES|". */
static void read_listed_step(struct sstat *sstat, const struct job_list *list, struct span line)
{
    struct measured_run *run = run_in_turn(sstat, list, span_number(span_split(&line, '|')));
    struct span step = span_split(&line, '|');

    span_split(&step, '.');
    if (run && run->has_rows && step.start)
        live_steps_note_listed(&run->steps, step, span_split(&line, '|'));
}

static struct span nodes_of(const struct listed_job *job)
{
    struct squeue_row row;

    return job_list_row(job, AFTER, &row) ? row.nodes : (struct span){0};
}

static bool is_on_several_nodes(const struct listed_job *job)
{
    return span_find_byte(nodes_of(job), ',') || span_find_byte(nodes_of(job), '[');
}

/* Once one node's part of a step has ended, sstat leaves the whole step out, and only squeue shows
 * that it still runs. Notes the steps of the runs that are on several nodes, in one request. */
static int list_steps(struct sstat *sstat, const struct job_list *list, struct measured_run **runs,
                      size_t count, struct error *err)
{
    struct buffer ids = {0};
    struct output output = {0};
    int result = 0;

    for (size_t i = 0; i < count; i++)
        if (runs[i]->has_rows && is_on_several_nodes(job_list_find(list, runs[i]->id)))
            buffer_printf_item(&ids, ",", "%" PRId64, runs[i]->id);

    const char *argv[] = {"squeue",    "--local", "--steps",         "--all", "--noheader",
                          STEP_FORMAT, "--jobs",  buffer_text(&ids), NULL};

    if (ids.length > 0)
        result = program_run(&(struct program){argv, MIN_LIMIT_MS, .limit_bytes = MAX_OUTPUT_BYTES},
                             &output, err);
    for (struct span text = buffer_span(&output.text); span_find_byte(text, '\n');)
        read_listed_step(sstat, list, span_split(&text, '\n'));
    output_free(&output);
    buffer_free(&ids);
    return result;
}

/* The use of a MIG device always reads 0, even while its memory is known, and a failed call to the
 * driver leaves 0 too. So a use of 0 is believed only on nodes that have shown a higher one. */
static void judge_gpu_use(struct sstat *sstat, struct listed_job *job)
{
    struct activity *activity = &job->usage->activity;

    if (activity->gpu_percent > 0)
        host_set_add(&sstat->gpu_nodes, nodes_of(job));
    else if (activity->gpu_percent == 0 && !host_set_has_all(&sstat->gpu_nodes, nodes_of(job)))
        activity->gpu_percent = UNKNOWN;
}

static void sum_up(struct sstat *sstat, struct listed_job *job, struct measured_run *run,
                   bool steps_are_listed)
{
    bool is_spread = is_on_several_nodes(job);

    if (!run->has_rows)
        return;
    run->has_rows = false;
    *job->usage = live_steps_sum(&run->steps, is_spread ? nodes_of(job) : (struct span){0});
    if (is_spread && !steps_are_listed) {
        job->usage->activity = usage_none().activity;
        job->usage->activity.is_partial = 1;
    }
    judge_gpu_use(sstat, job);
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
        read_row(sstat, list, span_split(&text, '\n'));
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

    if (first->goes_first != second->goes_first)
        return second->goes_first - first->goes_first;
    if (difference == 0)
        difference = second->id - first->id;
    return (difference > 0) - (difference < 0);
}

/* The runs that may be asked about, in the order of their turns. The caller frees the array. */
static struct measured_run **line_up(struct sstat *sstat, const struct job_list *list,
                                     bool only_fresh_errors, size_t *count)
{
    struct measured_run **runs = NULL;
    struct squeue_row row;

    MAP_EACH (struct measured_run, run, &sstat->runs) {
        const struct listed_job *job = job_list_find(list, run->id);

        /* After a failure of squeue, a job has no row at all. */
        if (!job || (job_list_row(job, AFTER, &row) && squeue_row_class(&row) != STATE_SUSPENDED &&
                     entry_run_state_hash(&row) != run->run_state_hash)) {
            live_steps_free(&run->steps);
            map_remove(&sstat->runs, run);
        }
    }
    for (size_t i = 0; i < list->count; i++) {
        if (!job_list_row(&list->jobs[i], AFTER, &row) || squeue_row_class(&row) != STATE_RUNNING ||
            (sstat->own_jobs_only && row.uid != geteuid()) ||
            (only_fresh_errors && !list->jobs[i].has_fresh_log_error))
            continue;

        struct measured_run *run = map_get(&sstat->runs, MAP_KEY(row.id), sizeof(*run));

        run->id = row.id;
        run->goes_first = false;
        run->run_state_hash = entry_run_state_hash(&row);
        runs = array_grow(runs, *count, sizeof(struct measured_run *));
        runs[(*count)++] = run;
    }
    if (runs)
        qsort(runs, *count, sizeof(struct measured_run *), compare_turns);
    return runs;
}

/* The daemon needs several samples to know that the CPUs of a job with an error are quiet. */
static void put_errors_first(const struct job_list *list, struct measured_run **runs, size_t count,
                             size_t places)
{
    for (size_t i = 0; i < count && places > 0; i++) {
        runs[i]->goes_first = job_list_find(list, runs[i]->id)->has_log_error;
        places -= runs[i]->goes_first;
    }
    if (runs)
        qsort(runs, count, sizeof(struct measured_run *), compare_turns);
}

static void measure(struct sstat *sstat, struct job_list *list, bool only_fresh_errors,
                    int64_t interval_ms, struct allowance *allowance)
{
    int64_t limit_ms = only_fresh_errors ? MIN_LIMIT_MS : MAX(interval_ms / 2, MIN_LIMIT_MS);
    int64_t deadline = clock_monotonic_ms() + limit_ms;
    size_t waiting = 0;
    struct measured_run **runs = line_up(sstat, list, only_fresh_errors, &waiting);
    size_t wanted = MIN(waiting, (size_t)allowance_calls_left(allowance));
    size_t count = pace_take(&sstat->pace, wanted, MS_PER_JOB, interval_ms);
    struct error err;
    int result = 0;

    put_errors_first(list, runs, waiting, count - count / SHARES);
    allowance_spend(allowance, (int64_t)count);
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

    bool steps_are_listed = list_steps(sstat, list, runs, count, &err) == 0;

    if (!steps_are_listed)
        result = -1;
    for (size_t i = 0; i < count; i++)
        sum_up(sstat, job_list_find(list, runs[i]->id), runs[i], steps_are_listed);
    if (result < 0 && !sstat->failure_told && !stop_requested()) {
        sstat->failure_told = true;
        log_warning("%s; alerts may have no memory figures", err.text);
    }
    free(runs);
}

void sstat_measure(struct sstat *sstat, struct job_list *list, int64_t interval_ms,
                   struct allowance *allowance)
{
    measure(sstat, list, false, interval_ms, allowance);
}

void sstat_measure_fresh_errors(struct sstat *sstat, struct job_list *list, int64_t interval_ms,
                                struct allowance *allowance)
{
    measure(sstat, list, true, interval_ms, allowance);
}

void sstat_free(struct sstat *sstat)
{
    MAP_EACH (struct measured_run, run, &sstat->runs)
        live_steps_free(&run->steps);
    map_free(&sstat->runs);
    map_free(&sstat->gpu_nodes);
}
