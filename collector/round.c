#include "collector/round.h"

#include <inttypes.h>

#include "collector/capture_directory.h"
#include "collector/stop_signal.h"
#include "collector/waiting_ends.h"
#include "common/base/units.h"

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
        round_mark_incomplete(round, &failure);
    return result->good;
}

static int finish(struct round *round)
{
    round_flush(round);
    entry_free(&round->entry);
    job_list_free(&round->list);
    listing_free(&round->listing);
    if (round->listing.file)
        fclose(round->listing.file);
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
        (plan->is_sparing ? round_for_user : round_for_site)(&round, plan, memory);
    }
    return finish(&round);
}

int round_write_waiting(struct round_memory *memory, struct error *err)
{
    struct round round;
    struct round_result result;

    if (begin(&round, memory, &result, err))
        round_write_expired_ends(&round);
    return finish(&round);
}

#define SINGLE_LIMIT_MS (10 * SECOND_MS)

enum {
    MAX_FAILED_SINGLE_CALLS = 3,
    MAX_CANDIDATES = 8, /* texts in one answer that start with the job's id */
};

void round_fail(struct round *round, const struct error *err)
{
    if (!round->failed)
        *round->err = *err;
    round->failed = true;
}

void round_mark_incomplete(struct round *round, const struct error *err)
{
    if (round->result->good)
        round->result->why_not_good = *err;
    round->result->good = false;
    round_fail(round, err);
}

bool round_ask_squeue(struct round *round, enum moment moment, const char *user, const char *format)
{
    /* Without --array, squeue folds waiting tasks that have ids of their own into one line. */
    const char *argv[] = {"squeue",
                          "--noheader",
                          "--all",
                          "--array",
                          "--states=all",
                          "--sort=i",
                          "--Format",
                          format,
                          user ? "--user" : NULL,
                          user,
                          NULL};
    struct program program = {argv, LIST_LIMIT_MS, MAX_LIST_BYTES,
                              moment == AFTER ? job_list_drop_repeats : NULL, &round->list};
    struct output *output = &round->queues[moment];
    struct error err;

    if (program_run(&program, output, &err) == 0 &&
        job_list_add(&round->list, moment, buffer_span(&output->text), &err) == 0)
        return true;
    round_mark_incomplete(round, &err);
    return false;
}

bool round_is_in_file(struct round *round, const struct squeue_row *row)
{
    return capture_directory_last(round->captures, row->id).run_state_hash ==
           entry_run_state_hash(row);
}

bool round_write_if_news(struct round *round, const struct squeue_row *row, int64_t record_hash)
{
    int64_t id = row->id;

    /* It is remembered with the entry, and so only once that is in the file. */
    round->entry.summary.record_hash = record_hash;

    bool news = entry_writer_add(round->writer, &round->entry, id, row->uid);

    if (!news)
        capture_directory_note_record_hash(round->captures, id, record_hash);

    waiting_ends_note_written(round->waiting_ends, id, round->entry.summary.run_state_hash);
    round->result->written += news;
    return news;
}

void round_flush(struct round *round)
{
    struct error err;

    if (entry_writer_flush(round->writer, &err) < 0)
        round_mark_incomplete(round, &err);
}

static bool make_from_single_call(struct round *round, const struct squeue_row *row,
                                  struct entry_header header)
{
    struct label id = label_printf("%" PRId64, row->id);
    const char *argv[] = {"scontrol", "-a", "-d", "show", "job", id.text, NULL};
    struct output output = {0};
    struct error err;
    bool made = false;

    if (round->single_calls_left == 0 || round->failed_single_calls >= MAX_FAILED_SINGLE_CALLS)
        return false;
    round->single_calls_left--;
    if (program_run(&(struct program){argv, SINGLE_LIMIT_MS, .limit_bytes = MAX_LIST_BYTES},
                    &output, &err) < 0) {
        round->failed_single_calls += !strstr(err.text, "Invalid job id");
        buffer_free(&output.text);
    }

    struct span answer = buffer_span(&output.text);

    for (int i = 0; i < MAX_CANDIDATES && !made; i++) {
        struct span record = listing_take_candidate(&answer, row->id);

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
        round_fail(round, &err);
    }
    return made;
}

void round_write_alone(struct round *round, const struct listed_job *job,
                       const struct squeue_row *row, bool ask, int64_t record_hash)
{
    struct entry_header header = {time(NULL), job->usage};
    enum state_class class = squeue_row_class(row);
    bool known = round_is_in_file(round, row);

    if (known && class == STATE_ENDED)
        return;
    if (ask && make_from_single_call(round, row, header)) {
        round_write_if_news(round, row, record_hash);
    } else if (stop_requested() || (known && class != STATE_RUNNING)) {
        return; /* the next start can do better, or the file already does */
    } else if (make_from_row(round, row, header)) {
        bool hopeful =
            round->may_wait && ask && class == STATE_ENDED && round->entry.summary.minimal;

        if (!hopeful || !waiting_ends_put_off(round->waiting_ends, job))
            round->result->from_squeue += round_write_if_news(round, row, 0);
    }
}

void round_write_expired_ends(struct round *round)
{
    MAP_EACH (struct waiting_end, end, round->waiting_ends) {
        int64_t id = end->row.id;
        const struct listed_job *job = job_list_find(&round->list, id);
        struct squeue_row row;

        if (job && job_list_row(job, BEFORE, &row) &&
            entry_run_state_hash(&row) == entry_run_state_hash(&end->row))
            continue;
        if (make_from_row(round, &end->row, (struct entry_header){time(NULL), NULL}))
            round->result->from_squeue += round_write_if_news(round, &end->row, 0);
    }
}

void round_tidy(struct round *round, const struct round_plan *plan)
{
    struct error err;

    capture_directory_forget(round->captures, &round->list);
    if (plan->prune_before > 0 &&
        capture_directory_prune(round->captures, &round->list, plan->prune_before, &err) < 0)
        round_fail(round, &err);
}
