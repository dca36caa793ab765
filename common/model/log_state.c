#include "common/model/log_state.h"

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/model/facts.h"

enum {
    /* A longer run may have saved a checkpoint, and so get somewhere in spite of its crashes. */
    SHORT_RUN_SECONDS = 15 * MINUTE,
    /* A traceback, and the launcher's report of it, take a moment to be written. */
    LAST_WORDS_SECONDS = 10,
};

/* The run time at which something of that age happened. An end is captured some time after it. */
static int64_t moment_of(const struct snapshot *snapshot, int64_t age, bool has_ended)
{
    const struct sample *sample = &snapshot->sample;

    if (has_ended && snapshot->end_time != UNKNOWN && sample->captured_at > snapshot->end_time)
        age = MAX(age - (sample->captured_at - snapshot->end_time), 0);
    return MAX(sample->run_seconds - age, 0);
}

static void note_cause(struct job *job, const struct snapshot *snapshot, bool has_ended)
{
    const struct log_sample *log = &snapshot->sample.log;

    job->error_at = job->diverged_at = job->writes_after_error = job->rank_gone = UNKNOWN;
    if (!snapshot->log_cause || !log->is_seen || log->cause_age == UNKNOWN)
        return;
    if (text_equal(snapshot->log_cause, CAUSE_DIVERGED)) {
        job->diverged_at = moment_of(snapshot, log->cause_age, has_ended);
        return;
    }
    job->error_at = moment_of(snapshot, log->cause_age, has_ended);
    job->writes_after_error = log->age == UNKNOWN || log->cause_age - log->age > LAST_WORDS_SECONDS;
    job->rank_gone = log->rank_gone;
}

void log_state_note(struct job *job, const struct snapshot *snapshot, bool has_ended)
{
    const struct sample *sample = &snapshot->sample;
    /* Without that, the log was not read at the end, and what was seen before still stands. */
    bool has_last_word = has_ended && snapshot->log_cause;

    if ((!sample->log.is_seen && !has_last_word) || sample->run_seconds == UNKNOWN ||
        (!has_ended && (sample->run_seconds < job->last_run_seconds || job_has_ended(job))))
        return;
    note_cause(job, snapshot, has_ended);
    if (has_ended && sample->log.is_seen && sample->log.percent <= 100) {
        job->done_percent = sample->log.percent;
        job->seconds_left = sample->log.seconds_left;
    }
}

/* A failure that is told as one is left out: somebody has chosen to run the job again. */
static bool has_crashed_and_goes_on(const struct job *before, const struct snapshot *next)
{
    bool shows_run_before = !next->sample.log.is_seen || next->sample.log.cause_age == UNKNOWN;

    if (!next->log_cause || !shows_run_before || next->cron == 1 || job_has_ended(before) ||
        snapshot_is_held(next) || slurm_state_find(next->state)->class == STATE_ENDED)
        return false;
    /* Neither is a crash: submitit stops a job with an exception when its time is up. */
    return !span_in_list(span_of(next->log_cause), "time_limit," CAUSE_DIVERGED) &&
           !job_was_requeued_by_cluster(before, next);
}

void log_state_note_requeue(struct job *run, const struct job *before, const struct snapshot *first)
{
    if (first->restarts <= 0 || !has_crashed_and_goes_on(before, first) ||
        job_seconds_until_requeue(before, first) > SHORT_RUN_SECONDS)
        return;

    struct facts facts = facts_read(first->log_facts, FACTS_ALL);

    /* An amount of memory may differ from one crash to the next. */
    run->crash_hash = hash_text(first->log_cause);
    for (enum fact_kind kind = 0; kind < FACT_KIND_COUNT; kind++)
        if (kind != FACT_SIZE)
            run->crash_hash = (run->crash_hash >> 1) ^ hash_text(facts.values[kind]);
    run->crashed_runs = run->crash_hash == before->crash_hash ? before->crashed_runs + 1 : 1;
}

int64_t log_state_hung_seconds(const struct job *job, const struct snapshot *end)
{
    const struct slurm_state *state = slurm_state_find(end->state);

    if (state->class != STATE_ENDED || state->end == EVENT_COMPLETED ||
        !event_kind_in(EVENT_HUNG, MAX(job->raised, 0)) || job->error_at == UNKNOWN)
        return 0;
    return MAX(end->sample.run_seconds - job->error_at, 0);
}
