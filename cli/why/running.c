#include "cli/why/running.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/model/cause_words.h"
#include "common/model/facts.h"
#include "common/model/launcher_advice.h"

enum {
    MIN_CPU_AVERAGE_SECONDS = 10,
    MIN_BYTES_MOVED = 1024 * 1024,
};

static void add_memory(struct lines *hints, const struct snapshot *job)
{
    const struct sample *sample = &job->sample;
    int64_t covers = MAX(sample->memory_covers, 0);
    const char *cache = covers & MEMORY_WITH_CACHE ? ", counting the cache of its files" : "";

    if (!(covers & MEMORY_OF_ALL_TASKS))
        lines_add(hints, "Memory: up to %s in its largest task%s.",
                  size_label(sample->used_memory).text, cache);
    else if (sample->activity.is_partial == 1)
        lines_add(hints, "Memory: at least %s%s.", size_label(sample->used_memory).text, cache);
    else if (job->memory_bytes > 0)
        lines_add(hints, "Memory: %s%s.",
                  size_share_label(sample->used_memory, job->memory_bytes).text, cache);
    else
        lines_add(hints, "Memory: %s%s.", size_label(sample->used_memory).text, cache);
}

static void add_activity(struct lines *hints, const struct snapshot *job)
{
    const struct activity *activity = &job->sample.activity;

    if (!activity->is_measured || activity->is_partial == 1)
        return;
    if (activity->cpu_seconds != UNKNOWN && job->cpus > 0 &&
        job->sample.run_seconds >= MIN_CPU_AVERAGE_SECONDS)
        lines_add(hints, "CPUs: %.1f of %" PRId64 " busy, on average.",
                  (double)activity->cpu_seconds / (double)job->sample.run_seconds, job->cpus);
    if (activity->gpu_percent != UNKNOWN && job->gpus > 0)
        lines_add(hints, "GPUs: %" PRId64 "%% busy now.", activity->gpu_percent / job->gpus);
    if (activity->gpu_memory > 0)
        lines_add(hints, "GPU memory: %s.", size_label(activity->gpu_memory).text);
    if (activity->read_bytes != UNKNOWN && activity->written_bytes != UNKNOWN &&
        activity->read_bytes + activity->written_bytes >= MIN_BYTES_MOVED)
        lines_add(hints, "I/O: %s read, %s written.", size_label(activity->read_bytes).text,
                  size_label(activity->written_bytes).text);
}

/* One look cannot show whether the job has survived, so this says only what the log shows. */
static void add_log_cause(struct answer *answer, const struct snapshot *job)
{
    struct lines *hints = &answer->message.hints;
    struct facts facts = facts_read(job->log_facts, FACTS_ALL);
    struct buffer summary = {0};
    const struct event shown = {.snapshot = *job, .fact_access = FACTS_ALL};
    char advice[400];

    facts_summary(job->log_fact_summary, job->log_summary, &facts, &summary);
    if (text_equal(job->log_cause, "diverged"))
        lines_add(hints, "Its log shows that it %s.", buffer_text(&summary));
    else
        lines_add(hints, "Its log ends in an error: it %s. It last wrote %s ago, and may be hung.",
                  buffer_text(&summary), duration_label(job->sample.log.age).text);
    cause_words_fill("{log_advice}", &shown, advice, sizeof(advice));
    launcher_reword_advice(job, advice, sizeof(advice));
    lines_add(hints, "%s", advice);
    answer->excerpt = job->log_excerpt ? job->log_excerpt : job->log_line;
    json_set_text(answer->object, "cause", job->log_cause);
    buffer_free(&summary);
}

static struct answer answer_of_running(const struct seen_job *seen, bool is_callers)
{
    const struct snapshot *job = &seen->snapshot;
    struct label ran = duration_label(MAX(job->sample.run_seconds, 0));
    struct label phrase = label_printf("has run for %s", ran.text);

    if (job->limit_seconds > 0)
        phrase = label_printf("has run for %s of its %s time limit", ran.text,
                              duration_label(job->limit_seconds).text);

    struct answer answer = answer_of_live_job(seen, "RUNNING", phrase.text);

    if (job->log_cause)
        add_log_cause(&answer, job);
    if (job->sample.used_memory > 0) {
        add_memory(&answer.message.hints, job);
        add_activity(&answer.message.hints, job);
    } else if (is_callers) {
        lines_add(&answer.notes, "Slurm gives no figures of its use of memory and CPUs so far.");
    } else {
        lines_add(&answer.notes, "The job belongs to %s, so its use was not measured.", job->user);
    }
    return answer;
}

struct answer running_answer(const struct seen_job *seen, bool is_callers)
{
    static const struct {
        const char *state;
        const char *heading;
        const char *phrase;
        const char *hint;
    } states[] = {
        {"COMPLETING", "ENDING", "has stopped, and Slurm is cleaning up after it",
         "Slurm shows how it ended only after that. Ask again in a moment."},
        {"CONFIGURING", "STARTING", "has its nodes, and waits until they are ready",
         "They may have to be powered on first."},
        {"SUSPENDED", "SUSPENDED", "is paused",
         "An admin, or a job of higher priority, has paused it. It goes on from where it was."},
        {"STOPPED", "STOPPED", "was stopped with SIGSTOP",
         "It keeps its CPUs until it gets SIGCONT."},
        {"STAGE_OUT", "ENDING", "has ended, and its burst buffer is being copied out", ""},
    };
    const char *state = seen->snapshot.state;

    if (text_equal(state, "RUNNING"))
        return answer_of_running(seen, is_callers);
    for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
        if (!text_equal(state, states[i].state))
            continue;

        struct answer answer = answer_of_live_job(seen, states[i].heading, states[i].phrase);

        lines_add(&answer.message.hints, "%s", states[i].hint);
        return answer;
    }
    return answer_of_live_job(seen, short_label(state, MAX_WORD_BYTES).text,
                              "is between two states; ask again in a moment");
}
