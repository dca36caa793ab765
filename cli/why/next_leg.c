/* Slurm drops a dependency once it is met, so only a successor's times still show that it waited.
 * The owner's jobs are noted with those, and the daemon's own rule chooses among them. */
#include "cli/why/next_leg.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "daemon/jobs/planned_ends.h"
#include "daemon/jobs/successors.h"

/* The end that may have a successor, and how Slurm is asked for that. */
struct search {
    const struct tracker *tracker;
    const struct snapshot *leg;
    const char *cluster;
    struct label user; /* an option of squeue and sacct */
    struct label delimiter;
};

struct candidate {
    struct span id;
    struct span submitted_at;
    struct span eligible_at;
    struct span state;
    struct span name;
    struct span work_dir;
    struct span script;
    bool is_wrapped; /* it has no script of its own */
};

static const char *copy_of(struct span text, struct strings *texts)
{
    return strings_take(texts, xstrndup(text.start, span_length(text)));
}

static void note_candidate(const struct search *search, struct candidate candidate)
{
    struct snapshot next = *search->leg;
    struct job job = job_blank();
    struct strings texts = {0};
    bool is_in_array = span_number(candidate.id) == UNKNOWN;

    next.submit_time = civil_take(&candidate.submitted_at);
    next.eligible_time = civil_take(&candidate.eligible_at);
    if (candidate.is_wrapped || is_in_array || next.eligible_time < search->leg->end_time ||
        span_starts(candidate.state, "CANCELLED"))
        return;
    /* It has been released, whatever became of it afterwards. */
    next.state = "PENDING";
    next.restarts = 0;
    next.dependency = next.reason = NULL;
    next.start_time = next.end_time = next.sample.run_seconds = UNKNOWN;
    next.job_id = copy_of(candidate.id, &texts);
    next.name = copy_of(candidate.name, &texts);
    next.work_dir = copy_of(candidate.work_dir, &texts);
    next.command = copy_of(candidate.script, &texts);
    successors_note(search->tracker, &job, &next);
    strings_free(&texts);
}

/* Without an answer, the end is a plain time limit. */
static struct output ask(const char *const *argv)
{
    struct output output = {0};
    struct error err;

    inquiry_run(argv, &output, &err);
    return output;
}

static void note_listed_jobs(const struct search *search)
{
    enum {
        ID,
        SUBMITTED,
        ELIGIBLE,
        STATE,
        NAME,
        WORK_DIR,
        COMMAND,
        COLUMN_COUNT
    };
    static const char *const names[COLUMN_COUNT] = {
        "JobArrayID", "SubmitTime", "EligibleTime", "State", "Name", "WorkDir", "Command"};
    struct cluster_option cluster = cluster_option(search->cluster);
    struct buffer format = {0};
    struct span row[COLUMN_COUNT];

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buffer_printf_item(&format, ",", "%s:%s", names[i], search->delimiter.text);

    struct output output =
        ask((const char *[]){"squeue", cluster.text, "--noheader", "--all", "--states=all",
                             search->user.text, "--Format", buffer_text(&format), NULL});
    struct span rest = span_of(buffer_text(&output.text));

    while (sacct_take_columns(&rest, search->delimiter.text, row, COLUMN_COUNT))
        note_candidate(search,
                       (struct candidate){row[ID], row[SUBMITTED], row[ELIGIBLE], row[STATE],
                                          row[NAME], row[WORK_DIR], row[COMMAND],
                                          .is_wrapped = span_length(row[COMMAND]) == 0});
    output_free(&output);
    buffer_free(&format);
}

static void note_accounted_jobs(const struct search *search)
{
    enum {
        ELIGIBLE = SACCT_COLUMN_COUNT,
        SUBMIT_LINE,
        COLUMN_COUNT
    };
    int64_t ended_at = civil_to_unix(search->leg->end_time);
    struct label since = sacct_time_argument(ended_at);
    struct label until = sacct_time_argument(ended_at + 2 * MINUTE);
    const char *selection[] = {"--allocations", search->user.text, "--starttime", since.text,
                               "--endtime",     until.text,        NULL};
    struct strings command =
        sacct_command(&(struct sacct){.cluster = search->cluster}, search->delimiter.text,
                      ",Eligible,SubmitLine", selection);
    struct output output = ask((const char *const *)command.items);
    struct span rest = span_of(buffer_text(&output.text));
    struct span row[COLUMN_COUNT];

    while (sacct_take_columns(&rest, search->delimiter.text, row, COLUMN_COUNT)) {
        struct candidate candidate = {
            .id = row[SACCT_LABEL],
            .submitted_at = row[SACCT_SUBMITTED],
            .eligible_at = row[ELIGIBLE],
            .state = row[SACCT_STATE],
            .name = row[SACCT_NAME],
            .work_dir = row[SACCT_WORK_DIR],
            .script = row[SACCT_NAME],
            .is_wrapped =
                span_length(row[SUBMIT_LINE]) == 0 || span_find(row[SUBMIT_LINE], "--wrap"),
        };

        note_candidate(search, candidate);
    }
    output_free(&output);
    strings_free(&command);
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

    struct search search = {tracker, &leg.snapshot, cluster,
                            label_printf("--user=%" PRId64, found->row.uid),
                            sacct_make_delimiter()};

    if (!*search.delimiter.text)
        return;
    if (is_forgotten)
        note_accounted_jobs(&search);
    else
        note_listed_jobs(&search);
    end->snapshot.successor = successors_find(tracker, &leg);
    if (end->snapshot.successor != UNKNOWN)
        end->snapshot.plan = PLAN_NEXT_LEG;
}
