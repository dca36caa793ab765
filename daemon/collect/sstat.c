#include "collect/sstat.h"

#include <inttypes.h>
#include <unistd.h>

#include "collect/program.h"
#include "collect/stop_signal.h"
#include "common/clock.h"
#include "common/log.h"
#include "parse/values.h"

enum {
    JOBS_PER_CALL = 100,
    MAX_OUTPUT_BYTES = 16 * 1024 * 1024,
};

static bool may_ask(const struct sstat *sstat, const struct listed_job *job)
{
    struct squeue_row row;

    return job_list_row(job, AFTER, &row) && squeue_row_class(&row) == STATE_RUNNING &&
           (!sstat->own_jobs_only || row.uid == geteuid());
}

/* Each line is "ID.STEP|BYTES|cpu=...,mem=...". One that was cut off has no newline. */
static void read_steps(struct job_list *list, struct span text)
{
    while (span_find_byte(text, '\n')) {
        struct span line = span_split(&text, '\n');
        struct span step = span_split(&line, '|');
        struct listed_job *job = job_list_find(list, span_number(span_split(&step, '.')));
        int64_t task_peak = value_size(span_split(&line, '|'), 1);
        int64_t total = value_size(value_tres(line, "mem"), 1);

        if (!job)
            continue;

        struct usage *usage = &job->usage;

        usage->task_memory = MAX(usage->task_memory, task_peak);
        if (total == UNKNOWN)
            continue;
        usage->total_memory = MAX(usage->total_memory, 0) + total;
        usage->virtual_memory = MAX(usage->virtual_memory, value_size(value_tres(line, "vmem"), 1));
    }
}

/* sstat exits with 0 even then. */
static bool was_refused(const struct output *output)
{
    const char *complaints = buffer_text(&output->complaints);

    return strstr(complaints, "Invalid user id") || strcasestr(complaints, "permission denied");
}

static int ask(struct sstat *sstat, struct job_list *list, const char *ids, int64_t limit_ms,
               struct error *err)
{
    const char *argv[] = {"sstat",       "--allsteps",  "--noheader",
                          "--parsable2", "--noconvert", "--format=JobID,MaxRSS,TRESUsageInTot",
                          "--jobs",      ids,           NULL};
    struct output output = {0};
    int result = program_run(&(struct program){argv, limit_ms, MAX_OUTPUT_BYTES}, &output, err);

    read_steps(list, buffer_span(&output.text));
    if (!sstat->own_jobs_only && geteuid() != 0 && was_refused(&output)) {
        sstat->own_jobs_only = true;
        log_warning("sstat may not read other users' jobs, so their alerts will have no memory "
                    "figures; only root and SlurmUser may");
    }
    output_free(&output);
    return result;
}

void sstat_measure(struct sstat *sstat, struct job_list *list, int64_t limit_ms)
{
    int64_t deadline = clock_monotonic_ms() + limit_ms;
    struct buffer ids = {0};
    struct error err;
    int result = 0;

    for (size_t passed = 0; passed < list->count && !stop_requested();) {
        int64_t left = deadline - clock_monotonic_ms();

        if (left <= 0) {
            result = error_set(&err, "sstat: not done with every job in time");
            break;
        }
        buffer_resize(&ids, 0);
        for (int count = 0; count < JOBS_PER_CALL && passed < list->count; passed++) {
            sstat->resume_at %= list->count;

            const struct listed_job *job = &list->jobs[sstat->resume_at++];

            if (may_ask(sstat, job))
                buffer_printf(&ids, "%s%" PRId64, count++ > 0 ? "," : "", job->id);
        }
        if (ids.length > 0 && ask(sstat, list, buffer_text(&ids), left, &err) < 0)
            result = -1;
    }
    if (result < 0 && !sstat->failure_told && !stop_requested()) {
        sstat->failure_told = true;
        log_warning("%s; alerts may have no memory figures", err.text);
    }
    buffer_free(&ids);
}
