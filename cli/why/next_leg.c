/* Slurm drops a dependency once it is met, so only a successor's times still show that it waited.
 * The owner's jobs are noted with those, and the daemon's own rule chooses among them. */
#include "cli/why/next_leg.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "daemon/jobs/planned_ends.h"
#include "daemon/jobs/successors.h"

#define SEPARATOR "\037"
#define NEXT ":" SEPARATOR ","
#define SQUEUE_COLUMNS                                                                             \
    "JobArrayID" NEXT "SubmitTime" NEXT "EligibleTime" NEXT "State" NEXT "Name" NEXT               \
    "WorkDir" NEXT "Command:"
#define SACCT_COLUMNS "JobID,Submit,Eligible,State,JobName,WorkDir,SubmitLine"

static struct label time_argument(int64_t civil)
{
    struct label time = civil_label(civil);

    time.text[strcspn(time.text, " ")] = 'T';
    return time;
}

/* Without an answer, the end is a plain time limit. */
static struct output list_owners_jobs(const char *cluster, const struct found_job *leg)
{
    struct cluster_option option = cluster_option(cluster);
    struct label user = label_printf("--user=%" PRId64, leg->row.uid);
    struct label since = time_argument(leg->seen.snapshot.end_time);
    struct label until = time_argument(leg->seen.snapshot.end_time + 2 * MINUTE);
    const char *squeue[] = {"squeue",  option.text, "--noheader",     "--all", "--states=all",
                            user.text, "--Format",  (SQUEUE_COLUMNS), NULL};
    const char *sacct[] = {
        "sacct",       option.text, "--allocations", "--noheader",  "--parsable2",
        "--delimiter", SEPARATOR,   "--format",      SACCT_COLUMNS, user.text,
        "--starttime", since.text,  "--endtime",     until.text,    NULL};
    struct output output = {0};
    struct error err;

    inquiry_run(leg->line.start ? squeue : sacct, &output, &err);
    return output;
}

static int64_t take_time(struct span *line)
{
    struct span text = span_split(line, *SEPARATOR);

    return civil_take(&text);
}

static const char *take_text(struct span *line, struct strings *texts)
{
    struct span text = span_split(line, *SEPARATOR);

    return strings_take(texts, xstrndup(text.start ? text.start : "", span_length(text)));
}

static void note_job(const struct tracker *tracker, const struct snapshot *leg, struct span line,
                     bool is_from_accounting)
{
    struct snapshot next = *leg;
    struct job job = job_blank();
    struct strings texts = {0};

    next.restarts = 0;
    next.dependency = next.reason = NULL;
    next.start_time = next.end_time = next.sample.run_seconds = UNKNOWN;
    next.job_id = take_text(&line, &texts);
    next.submit_time = take_time(&line);
    next.eligible_time = take_time(&line);
    next.state = take_text(&line, &texts);
    next.name = take_text(&line, &texts);
    next.work_dir = take_text(&line, &texts);
    next.command = take_text(&line, &texts);

    bool has_script = *next.command && !strstr(next.command, "--wrap");
    bool is_in_array = span_number(span_of(next.job_id)) == UNKNOWN;

    if (is_from_accounting)
        next.command = next.name;
    if (has_script && !is_in_array && next.eligible_time >= leg->end_time &&
        !span_starts(span_of(next.state), "CANCELLED")) {
        /* It has been released, whatever became of it afterwards. */
        next.state = "PENDING";
        successors_note(tracker, &job, &next);
    }
    strings_free(&texts);
}

void next_leg_find(const struct tracker *tracker, const char *cluster,
                   const struct found_job *found, struct event *end)
{
    bool is_forgotten = !found->line.start;
    struct event leg = *end;

    /* Accounting does not keep a job's script, so the job's name stands for it. */
    if (is_forgotten)
        leg.snapshot.command = leg.snapshot.name;
    if (leg.snapshot.array_job_id || leg.snapshot.end_time == UNKNOWN ||
        !planned_ends_depends_on_others(&leg))
        return;

    struct output jobs = list_owners_jobs(cluster, found);

    for (struct span rest = buffer_span(&jobs.text); rest.start;)
        note_job(tracker, &leg.snapshot, span_split(&rest, '\n'), is_forgotten);
    output_free(&jobs);
    end->snapshot.successor = successors_find(tracker, &leg);
    if (end->snapshot.successor != UNKNOWN)
        end->snapshot.plan = PLAN_NEXT_LEG;
}
