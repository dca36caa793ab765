#include "collector/round.h"

#include <inttypes.h>
#include <pwd.h>
#include <unistd.h>

#include "collector/program.h"
#include "common/base/clock.h"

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

    entry_writer_begin_round(writer);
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

/* Given a user whom it cannot resolve, squeue complains, lists nothing, and exits with 0. */
static bool has_unknown_user(const struct output *output)
{
    return strstr(buffer_text(&output->complaints), "Invalid user:") != NULL;
}

static int run_squeue(struct round *round, enum moment moment, const char *format,
                      struct error *err)
{
    const struct collector_options *options = round->collector->options;
    const struct passwd *known = round->collector->asks_by_uid ? getpwnam(options->user) : NULL;
    struct label uid = label_printf("%lld", known ? (long long)known->pw_uid : UNKNOWN);
    struct cluster_option cluster = cluster_option(options->cluster);
    /* Without --array, squeue folds waiting tasks that have ids of their own into one line. */
    const char *argv[] = {"squeue",
                          cluster.text,
                          "--noheader",
                          "--all",
                          "--array",
                          "--states=all",
                          "--sort=i",
                          "--Format",
                          format,
                          options->user ? "--user" : NULL,
                          known ? uid.text : options->user,
                          NULL};
    struct program program = {argv, LIST_LIMIT_MS, MAX_LIST_BYTES,
                              moment == AFTER ? job_list_drop_repeats : NULL, &round->list};
    struct output *output = &round->squeue_outputs[moment];

    output_free(output);
    if (program_run(&program, output, err) < 0)
        return -1;
    if (options->user && has_unknown_user(output))
        return error_set(err, "squeue cannot resolve the user %s, and so lists no jobs",
                         options->user);
    return 0;
}

bool round_ask_squeue(struct round *round, enum moment moment, const char *format)
{
    struct collector *collector = round->collector;
    const struct output *output = &round->squeue_outputs[moment];
    struct error err;

    if (moment == BEFORE)
        round->list.asked_at = time(NULL);

    int result = run_squeue(round, moment, format, &err);

    if (collector->options->user && has_unknown_user(output) && moment == BEFORE) {
        collector->asks_by_uid = !collector->asks_by_uid;
        result = run_squeue(round, moment, format, &err);
    }
    if (result == 0 && job_list_add(&round->list, moment, buffer_span(&output->text), &err) == 0)
        return true;
    round_mark_incomplete(round, &err);
    return false;
}

void round_fit_to_slurm(struct round *round, int64_t calls)
{
    struct collector *collector = round->collector;
    int64_t started_ms = clock_monotonic_ms();

    slurm_config_refresh(&collector->config, collector->options->cluster);
    budget_spend_since(&collector->writer.budget, started_ms);

    bool is_privileged = slurm_config_is_privileged(&collector->config, geteuid());

    round->omits_details = collector->config.has_private_nodes && !is_privileged;
    collector->allowance.limit =
        is_privileged ? (struct rate_limit){0} : collector->config.rate_limit;
    allowance_spend(&collector->allowance, calls);
}

void round_show_job(const struct round *round, const char *id, struct show_job *command)
{
    const char *option = command->cluster.text;

    if (round->omits_details)
        *command = (struct show_job){.argv = {"scontrol", option, "-a", "show", "job", id}};
    else
        *command = (struct show_job){.argv = {"scontrol", option, "-a", "-d", "show", "job", id}};
    command->cluster = cluster_option(round->collector->options->cluster);
}

/* With -d scontrol loads the nodes, which PrivateData=nodes forbids. From Slurm 24.11 it says so,
 * and before that it crashes without a word. */
bool round_drop_details(struct round *round, const struct output *failure)
{
    const char *complaints = buffer_text(&failure->complaints);

    if (round->omits_details || failure->status == 0 ||
        (*complaints && !strstr(complaints, "slurm_load_node")))
        return false;
    round->omits_details = true;
    return true;
}

bool round_may_ask_alone(const struct round *round)
{
    const struct collector *collector = round->collector;

    return round->single_calls_left > 0 && round->failed_single_calls < MAX_FAILED_SINGLE_CALLS &&
           budget_left(&collector->writer.budget, EXTRA_SINGLE_CALLS) > 0 &&
           allowance_calls_left(&collector->allowance) > 0;
}

void round_watch_logs(struct round *round)
{
    const struct collector_options *options = round->collector->options;
    struct entry_writer *writer = &round->collector->writer;

    if (options->logs == LOGS_OFF || stop_requested())
        return;
    log_watch_note_jobs(&writer->watch, writer->captures, &round->list);
    log_watch_look(&writer->watch, &writer->readers, options->signatures, &round->list,
                   round->period_ms);
}

void round_measure(struct round *round, sstat_measure_f *measure, int64_t interval_ms)
{
    struct squeue_row row;

    /* sstat knows only this host's cluster, where the same ids are other jobs'. */
    if (round->collector->config.is_remote)
        return;
    measure(&round->collector->sstat, &round->list, interval_ms, &round->collector->allowance);
    for (size_t i = 0; i < round->list.count; i++) {
        const struct listed_job *job = &round->list.jobs[i];

        if (job->usage && job_list_row(job, AFTER, &row))
            job->usage->activity.later_job = owners_find_later_job(&round->owners, &row);
    }
}

struct last_entry round_last_entry(struct round *round, int64_t id)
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

static int run_single_call(struct round *round, int64_t id, struct output *output,
                           struct error *err)
{
    struct budget *budget = &round->collector->writer.budget;
    struct label label = label_printf("%" PRId64, id);
    int64_t started_ms = clock_monotonic_ms();
    struct show_job command;

    round_show_job(round, label.text, &command);
    allowance_spend(&round->collector->allowance, 1);
    output_free(output);

    /* A record is worth more than accounting, so a call that has begun may use that time too. */
    struct program program = {command.argv, budget_left(budget, EXTRA_ACCOUNTING),
                              .limit_bytes = MAX_LIST_BYTES};
    int result = program_run(&program, output, err);

    budget_spend_since(budget, started_ms);
    return result;
}

static bool make_from_single_call(struct round *round, const struct squeue_row *row,
                                  struct entry_header header)
{
    struct output output = {0};
    struct error err;
    bool made = false;

    if (!round_may_ask_alone(round))
        return false;
    round->single_calls_left--;

    int result = run_single_call(round, row->id, &output, &err);

    if (result < 0 && round_drop_details(round, &output))
        result = run_single_call(round, row->id, &output, &err);
    if (result < 0) {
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
    log_watch_forget(&round->collector->writer.watch, &round->list);
    if (round->prune_before > 0 &&
        capture_directory_prune(captures, &round->list, round->prune_before, &err) < 0)
        round_fail(round, &err);
}
