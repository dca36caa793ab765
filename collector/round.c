#include "collector/round.h"

#include <inttypes.h>

#include "collector/program.h"
#include "common/base/units.h"

#define SINGLE_LIMIT_MS (10 * SECOND_MS)

enum {
    MAX_FAILED_SINGLE_CALLS = 3,
    MAX_CANDIDATES = 8, /* texts in the output of one call that start with the job's id */
};

void round_fail(struct round *round, const struct error *err)
{
    if (!round->failed)
        round->failure = *err;
    round->failed = true;
}

/* For a failure that can leave an end unseen. */
static void round_mark_incomplete(struct round *round, const struct error *err)
{
    if (!round->is_incomplete)
        round->why_incomplete = *err;
    round->is_incomplete = true;
    round_fail(round, err);
}

void round_flush(struct round *round)
{
    struct error err;

    if (entry_writer_flush(&round->collector->writer, &err) < 0)
        round_mark_incomplete(round, &err);
}

void round_run(struct round *round, void (*steps)(struct round *round))
{
    struct entry_writer *writer = &round->collector->writer;
    struct error err;

    writer->written = 0;
    if (capture_directory_refresh(writer->captures, &err) < 0) {
        round_mark_incomplete(round, &err);
        return;
    }
    round->owners.list = &round->list;
    steps(round);
    round_flush(round);
    round->listed = round->list.count;
    buffer_free(&round->entry.text);
    owners_free(&round->owners);
    job_list_free(&round->list);
    listing_free(&round->listing);
    output_free(&round->squeue_outputs[BEFORE]);
    output_free(&round->squeue_outputs[AFTER]);
}

bool round_ask_squeue(struct round *round, enum moment moment, const char *format)
{
    const char *user = round->collector->options->user;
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
    struct output *output = &round->squeue_outputs[moment];
    struct error err;

    if (moment == BEFORE)
        round->list.asked_at = time(NULL);
    if (program_run(&program, output, &err) == 0 &&
        job_list_add(&round->list, moment, buffer_span(&output->text), &err) == 0)
        return true;
    round_mark_incomplete(round, &err);
    return false;
}

void round_measure(struct round *round, int64_t interval_ms)
{
    struct squeue_row row;

    sstat_measure(&round->collector->sstat, &round->list, interval_ms);
    for (size_t i = 0; i < round->list.count; i++) {
        const struct listed_job *job = &round->list.jobs[i];

        if (job->usage && job_list_row(job, AFTER, &row))
            job->usage->activity.later_job = owners_find_later_job(&round->owners, &row);
    }
}

struct entry_summary round_last_entry(struct round *round, int64_t id)
{
    return capture_directory_last(round->collector->writer.captures, id);
}

bool round_is_in_file(struct round *round, const struct squeue_row *row)
{
    return round_last_entry(round, row->id).run_state_hash == entry_run_state_hash(row);
}

bool round_write_if_news(struct round *round, const struct squeue_row *row, int64_t record_hash)
{
    struct entry_writer *writer = &round->collector->writer;

    /* The hash travels with the entry, so that a write that fails is tried again. */
    round->entry.summary.record_hash = record_hash;
    if (entry_writer_add(writer, &round->entry, row))
        return true;
    capture_directory_note_record_hash(writer->captures, row->id, record_hash);
    return false;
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

    struct span rest = buffer_span(&output.text);

    for (int i = 0; i < MAX_CANDIDATES && !made; i++) {
        struct span record = listing_take_candidate(&rest, row->id);

        made = record.start && entry_from_record(&round->entry, row, record, true, header);
    }
    output_free(&output);
    return made;
}

static bool make_from_row(struct round *round, const struct squeue_row *row,
                          struct entry_header header)
{
    struct job_file file = capture_directory_read(round->collector->writer.captures, row->id);
    bool made = entry_from_row(&round->entry, row, job_file_last_full(&file), header);
    struct error err;

    job_file_free(&file);
    if (!made) {
        error_set(&err, "job %" PRId64 ": squeue's fields make no record", row->id);
        round_fail(round, &err);
    }
    return made;
}

void round_write_alone(struct round *round, const struct listed_job *job,
                       const struct squeue_row *row, bool ask_scontrol, int64_t record_hash)
{
    struct collector *collector = round->collector;
    struct entry_header header = {time(NULL), job->usage};
    enum state_class class = squeue_row_class(row);
    bool is_in_file = round_is_in_file(round, row);

    if (is_in_file && class == STATE_ENDED)
        return;
    if (ask_scontrol && make_from_single_call(round, row, header)) {
        round_write_if_news(round, row, record_hash);
        return;
    }
    /* After a stop, the next start can ask scontrol; and the file's entry may be scontrol's. */
    if (stop_requested() || (is_in_file && class != STATE_RUNNING) ||
        !make_from_row(round, row, header))
        return;

    bool is_worth_waiting = ask_scontrol && !collector->options->once && class == STATE_ENDED &&
                            round->entry.summary.minimal;

    if (!is_worth_waiting || !entry_writer_delay(&collector->writer, &round->entry, row))
        round->from_squeue += round_write_if_news(round, row, 0);
}

void round_write_expired_ends(struct round *round)
{
    round->from_squeue += entry_writer_expire(&round->collector->writer, &round->list);
}

void round_tidy(struct round *round)
{
    struct capture_directory *captures = round->collector->writer.captures;
    struct error err;

    capture_directory_forget(captures, &round->list);
    if (round->prune_before > 0 &&
        capture_directory_prune(captures, &round->list, round->prune_before, &err) < 0)
        round_fail(round, &err);
}
