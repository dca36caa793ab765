#include "collector/log_watch.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define LOOKING_LIMIT_MS (5 * SECOND_MS) /* in each round: the next one's ends may be waiting */
#define LONG_AGO_MS (INT64_MIN / 2)
#define FRESH_ERROR_MS (15 * MINUTE_MS)

struct watched_run {
    int64_t id;
    int64_t restarts;
    int64_t run_hash;
    /* Its is_anothers says that another job may have written there since the look before. */
    struct log_request request;
    struct hash128 keys[LOG_FILES];
    bool is_over;
    struct log_turn turn;
    struct log_status *status; /* NULL before the first look, and once the run is over */
    struct log_cause *cause;   /* NULL if none stands */
    int64_t error_seen_ms;     /* monotonic */
    int64_t looked_round;
};

/* The jobs that write to one log, or did until this round. */
struct writers {
    int64_t live_count;
    int64_t live_id;  /* of one of those */
    int64_t ended_at; /* Unix time of the last of the others' ends */
};

/* One call of log_watch_look. */
struct looking {
    struct log_watch *watch;
    const struct signatures *signatures;
    struct log_turn **turns;
    struct log_request *requests;
};

void log_watch_begin_round(struct log_watch *watch)
{
    watch->round++;
}

static void forget_looks(struct watched_run *run)
{
    free(run->status);
    free(run->cause);
    run->status = NULL;
    run->cause = NULL;
}

static void remove_run(struct log_watch *watch, struct watched_run *run)
{
    forget_looks(run);
    log_request_free(&run->request);
    map_remove(&watch->runs, run);
}

/* A run joins the end of the line, unless its file shows a look from before a restart. */
static int64_t last_turn_ms(const struct log_watch *watch, const struct stored_entry *last_look)
{
    if (!last_look)
        return watch->last_ms != 0 ? watch->last_ms : LONG_AGO_MS;

    int64_t age = MAX(time(NULL) - civil_to_unix(last_look->summary.captured_at), 0);

    return (clock_monotonic_ms() / SECOND_MS - age) * SECOND_MS;
}

static struct watched_run *add_run(struct log_watch *watch, struct capture_directory *captures,
                                   const struct squeue_row *row, const struct last_entry *last)
{
    struct job_file file = capture_directory_read(captures, row->id);
    const struct stored_entry *start = job_file_first_running(&file, row->restarts);
    struct watched_run *run = map_get(&watch->runs, MAP_KEY(row->id), sizeof(*run));
    int64_t turn_ms = last_turn_ms(watch, job_file_last_look(&file, row->restarts));

    *run = (struct watched_run){row->id, row->restarts, .run_hash = last->run_hash};
    if (!start || start->summary.run_hash != last->run_hash || start->summary.minimal)
        start = job_file_last_full(&file);
    if (start) {
        struct owned_snapshot seen = entry_read_snapshot(start->text);

        if (snapshot_has_run(&seen.snapshot))
            run->request = log_request_of_look(row->uid, &seen.snapshot);
        run->turn = (struct log_turn){run,
                                      &run->request,
                                      MAX(seen.snapshot.gpus, 0),
                                      seen.snapshot.cpus,
                                      .chosen_ms = turn_ms,
                                      .tried_ms = turn_ms};
        free(seen.text);
    }
    for (size_t index = 0; index < LOG_FILES; index++)
        run->keys[index] = log_request_key(&run->request, index);
    job_file_free(&file);
    return run;
}

/* `ended_at` is UNKNOWN for a run that goes on. */
static void note_writer(struct log_watch *watch, const struct watched_run *run, int64_t ended_at)
{
    for (size_t index = 0; index < LOG_FILES; index++) {
        if (!run->request.paths[index])
            continue;

        struct writers *writers =
            map_get(&watch->writers, MAP_KEY(run->keys[index]), sizeof(*writers));

        writers->ended_at = MAX(writers->ended_at, ended_at);
        if (ended_at == UNKNOWN) {
            writers->live_count++;
            writers->live_id = run->id;
        }
    }
}

static void end_run(struct log_watch *watch, struct watched_run *run, int64_t ended_at)
{
    if (!run->is_over)
        note_writer(watch, run, ended_at);
    run->is_over = true;
}

static int64_t end_time_of(const struct squeue_row *row)
{
    struct span text = row->ended_at;
    int64_t civil = civil_take(&text);

    return civil == UNKNOWN ? time(NULL) : civil_to_unix(civil);
}

/* What the looks have shown is kept until the job's file has the run's end, or the next run. */
static void note_job(struct log_watch *watch, struct capture_directory *captures,
                     const struct squeue_row *row)
{
    struct watched_run *run = map_find(&watch->runs, MAP_KEY(row->id));
    enum state_class class = squeue_row_class(row);
    bool waits = class == STATE_WAITING || class == STATE_HELD_FLAG;

    if (waits && !run)
        return;

    struct last_entry last = capture_directory_last(captures, row->id);
    bool is_in_file = last.run_state_hash == entry_run_state_hash(row) && last.class < STATE_FLAG;

    if (run && is_in_file && last.run_hash != run->run_hash) {
        /* Its own earlier run is no other writer to a job that runs again. */
        if (class != STATE_RUNNING)
            end_run(watch, run, time(NULL));
        remove_run(watch, run);
        run = NULL;
    }
    if (!run && is_in_file && !waits && !last.minimal)
        run = add_run(watch, captures, row, &last);
    if (run && class == STATE_ENDED) {
        end_run(watch, run, end_time_of(row));
        if (is_in_file)
            forget_looks(run);
    } else if (run && !run->is_over) {
        note_writer(watch, run, UNKNOWN);
    }
}

static bool is_shared(const struct log_watch *watch, const struct watched_run *run, size_t index)
{
    const struct writers *writers = map_find(&watch->writers, MAP_KEY(run->keys[index]));

    return writers && (writers->live_count > 1 || writers->ended_at > run->request.started_at);
}

void log_watch_note_jobs(struct log_watch *watch, struct capture_directory *captures,
                         const struct job_list *list)
{
    struct squeue_row row;

    map_free(&watch->writers);
    for (size_t i = 0; i < list->count; i++)
        if (job_list_row(&list->jobs[i], AFTER, &row))
            note_job(watch, captures, &row);
    MAP_EACH (struct watched_run, run, &watch->runs)
        for (size_t index = 0; index < LOG_FILES; index++)
            run->request.is_anothers[index] |= is_shared(watch, run, index);
}

static void keep_findings(struct watched_run *run, const struct log_findings *findings)
{
    forget_looks(run);
    run->status = xcalloc(1, sizeof(*run->status));
    *run->status = findings->status;
    if (log_findings_standing(findings)) {
        run->cause = xcalloc(1, sizeof(*run->cause));
        *run->cause = findings->cause;
    }
}

static void looked_cb(void *context, size_t index, const struct log_findings *findings)
{
    struct looking *looking = context;
    struct log_watch *watch = looking->watch;
    struct watched_run *run = looking->turns[index]->run;
    bool had_error = run->turn.has_error;

    if (findings || looking->requests[index].has_hung)
        log_turns_note_try(&watch->turns, &run->turn, !findings);
    if (!findings)
        return;
    keep_findings(run, findings);
    run->looked_round = watch->round;
    run->turn.has_error = log_cause_is_error(looking->signatures, run->cause);
    if (!had_error)
        run->error_seen_ms = clock_monotonic_ms();
    /* The look has passed over what others wrote, so from here on only a live one counts. */
    for (size_t file = 0; file < LOG_FILES; file++) {
        const struct writers *writers = map_find(&watch->writers, MAP_KEY(run->keys[file]));

        run->request.is_anothers[file] = writers && writers->live_count > 1;
    }
}

static bool is_running(const struct watched_run *run, const struct job_list *list)
{
    struct squeue_row row;

    return job_list_find_row(list, run->id, AFTER, &row) && row.restarts == run->restarts &&
           row.uid == run->request.uid && squeue_row_class(&row) == STATE_RUNNING;
}

static void mark_job(const struct log_watch *watch, const struct watched_run *run,
                     struct listed_job *job)
{
    job->log_was_seen = run->looked_round == watch->round;
    job->has_log_error = run->turn.has_error;
    job->has_fresh_log_error =
        run->turn.has_error && clock_monotonic_ms() - run->error_seen_ms < FRESH_ERROR_MS;
}

void log_watch_look(struct log_watch *watch, struct log_readers *readers,
                    const struct signatures *signatures, struct job_list *list, int64_t interval_ms)
{
    struct looking looking = {watch, signatures,
                              .turns = xcalloc(map_count(&watch->runs), sizeof(struct log_turn *))};
    size_t count = 0;

    MAP_EACH (struct watched_run, run, &watch->runs)
        if (log_request_has_paths(&run->request) && is_running(run, list))
            looking.turns[count++] = &run->turn;
    count = log_turns_choose(&watch->turns, readers, looking.turns, count, interval_ms);
    watch->last_ms = clock_monotonic_ms();
    looking.requests = xcalloc(count, sizeof(*looking.requests));
    for (size_t i = 0; i < count; i++) {
        const struct watched_run *run = looking.turns[i]->run;

        looking.requests[i] = run->request;
        looking.requests[i].status = run->status;
        looking.requests[i].standing = run->cause;
        looking.requests[i].patience_ms = run->turn.patience_ms;
    }
    log_readers_run(readers, signatures, looking.requests, count, LOOKING_LIMIT_MS, looked_cb,
                    &looking);
    MAP_EACH (const struct watched_run, run, &watch->runs)
        if (run->status && is_running(run, list))
            mark_job(watch, run, job_list_find(list, run->id));
    free(looking.requests);
    free((void *)looking.turns);
}

struct log_sight log_watch_sight(const struct log_watch *watch, int64_t id,
                                 const struct entry_summary *entry)
{
    const struct watched_run *run = map_find(&watch->runs, MAP_KEY(id));

    if (!run || run->run_hash != entry->run_hash || run->looked_round != watch->round)
        return (struct log_sight){0};
    return (struct log_sight){run->status, run->cause};
}

void log_watch_inform(const struct log_watch *watch, int64_t id, int64_t restarts,
                      struct log_request *request)
{
    const struct watched_run *run = map_find(&watch->runs, MAP_KEY(id));
    bool is_watched = run && run->restarts == restarts && run->request.uid == request->uid;

    for (size_t index = 0; index < LOG_FILES; index++) {
        struct hash128 key = log_request_key(request, index);
        const struct writers *writers = map_find(&watch->writers, MAP_KEY(key));

        is_watched = is_watched && !run->request.is_anothers[index] &&
                     text_equal(run->request.paths[index], request->paths[index]);
        if (request->purpose == LOG_FOR_REQUEUE && writers)
            request->is_anothers[index] |=
                writers->live_count > 1 || (writers->live_count == 1 && writers->live_id != id);
    }
    if (is_watched) {
        request->status = run->status;
        request->standing = run->cause;
    }
}

void log_watch_forget(struct log_watch *watch, const struct job_list *listed)
{
    MAP_EACH (struct watched_run, run, &watch->runs)
        if (!job_list_find(listed, run->id))
            remove_run(watch, run);
}

void log_watch_free(struct log_watch *watch)
{
    log_watch_forget(watch, &(struct job_list){0});
    map_free(&watch->writers);
    log_turns_free(&watch->turns);
}
