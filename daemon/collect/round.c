/* Asks squeue, scontrol and squeue again; job_list.h says why. Each job then gets the best entry
 * that can be trusted: its record in the listing, else scontrol's answer for it alone, else
 * squeue's fields with what its file knows. An end that either squeue showed is written in the same
 * round, whatever else fails, unless it would be minimal and Slurm can still be asked: then it
 * waits. */
#include "collect/round.h"

#include <inttypes.h>

#include "collect/job_file.h"
#include "collect/node_states.h"
#include "collect/program.h"
#include "collect/stop_signal.h"
#include "collect/waiting_ends.h"
#include "common/units.h"

#define LIST_LIMIT_MS (60 * SECOND_MS)
#define SINGLE_LIMIT_MS (10 * SECOND_MS)

enum {
    MAX_LIST_BYTES = 1024 * 1024 * 1024, /* about 800,000 jobs */
    MAX_SINGLE_CALLS = 200,
    MAX_RELATED = 2000,
    MAX_FAILED_SINGLE_CALLS = 3,
    MAX_CANDIDATES = 8, /* texts in one answer that start with the job's id */
};

struct round {
    struct capture_directory *captures;
    struct entry_writer *writer;
    struct map *waiting_ends;
    bool may_wait;
    struct round_result *result;
    struct output queues[MOMENTS];
    struct output listing;
    time_t listed_at;
    struct job_list list;
    struct capture_entry entry;
    int single_calls;
    int failed_single_calls;
    struct error *err;
    bool failed;
};

static void fail(struct round *round, const struct error *err)
{
    if (!round->failed)
        *round->err = *err;
    round->failed = true;
}

/* A failure that can leave an end unseen. */
static void spoil(struct round *round, const struct error *err)
{
    if (round->result->good)
        round->result->why_not_good = *err;
    round->result->good = false;
    fail(round, err);
}

static bool ask_squeue(struct round *round, enum moment moment, const char *user)
{
    /* Without --array, squeue folds waiting tasks that have ids of their own into one line. */
    const char *argv[] = {"squeue",
                          "--noheader",
                          "--all",
                          "--array",
                          "--states=all",
                          "--sort=i",
                          "--Format",
                          SQUEUE_ROW_FORMAT,
                          user ? "--user" : NULL,
                          user,
                          NULL};
    struct output *output = &round->queues[moment];
    struct error err;

    if (program_run(&(struct program){argv, LIST_LIMIT_MS, MAX_LIST_BYTES}, output, &err) == 0 &&
        job_list_add(&round->list, moment, buffer_span(&output->text), &err) == 0)
        return true;
    spoil(round, &err);
    return false;
}

/* `id` is NULL for all jobs. After a failure the output has no text. */
static int ask_scontrol(const char *id, struct output *output, struct error *err)
{
    const char *argv[] = {"scontrol", "-a", "-d", "show", "job", id, NULL};
    struct program program = {argv, id ? SINGLE_LIMIT_MS : LIST_LIMIT_MS, MAX_LIST_BYTES};
    int result = program_run(&program, output, err);

    if (result < 0)
        buffer_free(&output->text);
    return result;
}

static bool is_in_file(struct round *round, const struct squeue_row *row)
{
    return capture_directory_last(round->captures, row->id).phase == entry_phase(row);
}

/* Returns true if the entry is news. */
static bool write_if_news(struct round *round, const struct squeue_row *row)
{
    int64_t id = row->id;
    bool news = entry_writer_add(round->writer, &round->entry, id, row->uid);

    waiting_ends_note_written(round->waiting_ends, id, round->entry.summary.phase);
    round->result->written += news;
    return news;
}

static void flush(struct round *round)
{
    struct error err;

    if (entry_writer_flush(round->writer, &err) < 0)
        spoil(round, &err);
}

static bool write_from_listing(struct round *round, const struct listed_job *job,
                               const struct squeue_row *row)
{
    struct entry_header header = {round->listed_at, &job->usage};

    if (!job->record.start ||
        !entry_from_record(&round->entry, row, job->record, job->exact, header))
        return false;
    write_if_news(round, row);
    return true;
}

static bool make_from_single_call(struct round *round, const struct squeue_row *row,
                                  struct entry_header header)
{
    struct output output = {0};
    struct error err;
    bool made = false;

    if (round->single_calls >= MAX_SINGLE_CALLS ||
        round->failed_single_calls >= MAX_FAILED_SINGLE_CALLS)
        return false;
    round->single_calls++;
    if (ask_scontrol(label_printf("%" PRId64, row->id).text, &output, &err) < 0)
        round->failed_single_calls += !strstr(err.text, "Invalid job id");

    struct span answer = buffer_span(&output.text);

    for (int i = 0; i < MAX_CANDIDATES && !made; i++) {
        struct span record = job_list_take_answer(&answer, row->id);

        made = record.start && entry_from_record(&round->entry, row, record, true, header);
    }
    output_free(&output);
    return made;
}

static bool make_from_row(struct round *round, const struct squeue_row *row,
                          struct entry_header header)
{
    struct buffer file = {0};
    struct error err;

    capture_directory_read(round->captures, row->id, &file);

    struct span earlier = job_file_last_full(span_of(buffer_text(&file)), &round->entry);
    bool made = entry_carry_forward(&round->entry, row, earlier, header);

    buffer_free(&file);
    if (!made) {
        error_set(&err, "job %" PRId64 ": squeue's fields make no record", row->id);
        fail(round, &err);
    }
    return made;
}

/* For a job whose record the listing does not give. `ask` is false if scontrol no longer shows it
 * as squeue did. */
static void write_without_listing(struct round *round, const struct listed_job *job,
                                  const struct squeue_row *row, bool ask)
{
    struct entry_header header = {time(NULL), &job->usage};
    enum state_class class = squeue_row_class(row);
    bool known = is_in_file(round, row);

    if (known && class == STATE_ENDED)
        return;
    if (ask && make_from_single_call(round, row, header)) {
        write_if_news(round, row);
    } else if (stop_requested() || (known && class != STATE_RUNNING)) {
        return; /* the next start can do better, or the file already does */
    } else if (make_from_row(round, row, header)) {
        bool hopeful =
            round->may_wait && ask && class == STATE_ENDED && round->entry.summary.minimal;

        if (!hopeful || !waiting_ends_put_off(round->waiting_ends, job))
            round->result->from_squeue += write_if_news(round, row);
    }
}

/* Writes the waiting ends that the first squeue does not show: all, if it has not answered. This
 * comes before all else, so that a job's next run follows its end in the file. */
static void write_hopeless_ends(struct round *round)
{
    MAP_EACH (struct waiting_end, end, round->waiting_ends) {
        int64_t id = end->row.id;
        const struct listed_job *job = job_list_find(&round->list, id);
        struct squeue_row row;

        if (job && job_list_row(job, BEFORE, &row) && entry_phase(&row) == entry_phase(&end->row))
            continue;
        if (make_from_row(round, &end->row, (struct entry_header){time(NULL), NULL}))
            round->result->from_squeue += write_if_news(round, &end->row);
    }
}

static void capture(struct round *round, struct listed_job *job)
{
    struct squeue_row before;
    struct squeue_row after;
    bool was_listed = job_list_row(job, BEFORE, &before);
    bool is_listed = job_list_row(job, AFTER, &after);
    bool unchanged = was_listed && is_listed && entry_phase(&before) == entry_phase(&after);

    /* It has been purged, requeued or has moved on between the calls. */
    if (was_listed && !unchanged && !write_from_listing(round, job, &before) &&
        squeue_row_class(&before) == STATE_ENDED)
        write_without_listing(round, job, &before, false);
    if (!is_listed || write_from_listing(round, job, &after))
        return;
    /* A job that is just starting or changing will be in the next listing. */
    if (unchanged || squeue_row_class(&after) == STATE_ENDED)
        write_without_listing(round, job, &after, true);
}

static bool is_in_class(const struct listed_job *job, enum state_class class)
{
    struct squeue_row row;

    return job_list_row(job, AFTER, &row) && squeue_row_class(&row) == class;
}

static bool has_ended(const struct listed_job *job)
{
    return !job->lines[AFTER].start || is_in_class(job, STATE_ENDED);
}

static bool is_running(const struct listed_job *job)
{
    return is_in_class(job, STATE_RUNNING);
}

/* `wanted` may be NULL, for all that are left. */
static void capture_each(struct round *round, bool (*wanted)(const struct listed_job *job))
{
    for (size_t i = 0; i < round->list.count; i++) {
        struct listed_job *job = &round->list.jobs[i];

        if (job->captured || (wanted && !wanted(job)))
            continue;
        if (stop_requested())
            return;
        capture(round, job);
        job->captured = true;
    }
}

/* What is told with an end must be in the files before it: the other tasks of its array, the jobs
 * that wait for it, and those that its node's failure requeued. So while ends are held, this
 * captures the jobs of their owners that have no file yet, and every new requeue. */
static void capture_related(struct round *round)
{
    int left = entry_writer_is_holding(round->writer, UNKNOWN) ? MAX_RELATED : 0;
    struct squeue_row row;

    for (struct listed_job *job = round->list.jobs;
         job < round->list.jobs + round->list.count && left > 0; job++) {
        if (job->captured || !job->record.start || !job_list_row(job, AFTER, &row) ||
            (row.restarts == 0 && !entry_writer_is_holding(round->writer, row.uid)))
            continue;

        struct entry_summary last = capture_directory_last(round->captures, job->id);

        if (last.phase == UNKNOWN || (row.restarts > 0 && last.phase != entry_phase(&row))) {
            capture(round, job);
            job->captured = squeue_row_class(&row) != STATE_RUNNING;
            left--;
        }
    }
}

static void collect(struct round *round, const struct round_plan *plan, struct round_memory *memory)
{
    bool answered = ask_squeue(round, BEFORE, plan->user);
    struct error err;

    write_hopeless_ends(round);
    flush(round);
    if (!answered)
        return;
    if (round->list.count > 0 && ask_scontrol(NULL, &round->listing, &err) < 0)
        fail(round, &err);
    round->listed_at = time(NULL);

    bool complete = ask_squeue(round, AFTER, plan->user);

    job_list_find_records(&round->list, buffer_span(&round->listing.text));
    round->result->listed = round->list.count;
    /* Ends come first: they must wait neither for sstat, nor for the last of the single calls. */
    capture_each(round, has_ended);
    capture_related(round);
    flush(round);
    /* One user's collector leaves the nodes to the site's. */
    if (complete && !plan->user &&
        node_states_capture(round->captures, &memory->sinfo_failure_told, &err) < 0)
        fail(round, &err);
    if (complete)
        round->result->written += missed_ends_write(
            &memory->missed_ends,
            &(struct missed_ends_plan){plan->user, plan->interval_ms, plan->keep_ms}, &round->list,
            round->writer);
    sstat_measure(&memory->sstat, &round->list, plan->interval_ms);
    capture_each(round, is_running);
    capture_each(round, NULL);
    flush(round);
    if (!complete)
        return;
    capture_directory_forget(round->captures, &round->list);
    if (plan->prune_before > 0 &&
        capture_directory_prune(round->captures, &round->list, plan->prune_before, &err) < 0)
        fail(round, &err);
}

/* Returns false if the directory cannot be used. */
static bool begin(struct round *round, struct round_memory *memory, struct round_result *result,
                  struct error *err)
{
    struct error failure;

    *result = (struct round_result){.good = true};
    *round = (struct round){.captures = memory->writer.captures,
                            .writer = &memory->writer,
                            .waiting_ends = &memory->waiting_ends,
                            .result = result,
                            .err = err};
    if (capture_directory_refresh(memory->writer.captures, &failure) < 0)
        spoil(round, &failure);
    return result->good;
}

static int finish(struct round *round)
{
    flush(round);
    entry_free(&round->entry);
    job_list_free(&round->list);
    output_free(&round->listing);
    output_free(&round->queues[BEFORE]);
    output_free(&round->queues[AFTER]);
    return round->failed ? -1 : 0;
}

int round_run(const struct round_plan *plan, struct round_memory *memory,
              struct round_result *result, struct error *err)
{
    struct round round;

    if (begin(&round, memory, result, err)) {
        round.may_wait = !plan->last;
        collect(&round, plan, memory);
    }
    return finish(&round);
}

int round_write_waiting(struct round_memory *memory, struct error *err)
{
    struct round round;
    struct round_result result;

    if (begin(&round, memory, &result, err))
        write_hopeless_ends(&round);
    return finish(&round);
}
