/* Is each summary of a workflow's run true, in time and needed? The story knows which job is a
 * retry of which, so nothing here works that out from times. */
#include "common/base/json.h"
#include "common/base/text.h"
#include "unit/message_model/trial.h"

enum {
    BAD_ENDS = FAILURES | BIT(KIND_WITH_ERRORS),
    QUIET = 270,
    NEARLY_AN_HOUR = HOUR - MINUTE,
    EARLY_NOTICE = 10,  /* a launcher may know of an end so long before Slurm does */
    MOST_SMALL_RUN = 40 /* failed jobs, whose summary fits any service */
};

#define EACH_JOB(job, run)                                                                         \
    for (const struct subject *(job) = (run)->jobs; (job); (job) = (job)->next_of_run)

/* NULL if it has not ended by then. */
static const struct fact *end_at(const struct subject *job, int64_t at)
{
    const struct fact *state = task_state_at(job, at);

    return state && (BIT(state->kind) & OUTCOMES) ? state : NULL;
}

static const struct fact *failure_at(const struct subject *job, int64_t at)
{
    const struct fact *end = end_at(job, at);

    return end && (BIT(end->kind) & BAD_ENDS) ? end : NULL;
}

static bool has_completed(const struct subject *job, int64_t at)
{
    return end_at(job, at) && !failure_at(job, at);
}

static bool is_live(const struct subject *job, int64_t at)
{
    return job->is_seen_live && job->submitted_at <= at && !end_at(job, at);
}

static bool is_run_live(const struct run *run, int64_t at)
{
    EACH_JOB (job, run)
        if (is_live(job, at))
            return true;
    return false;
}

static enum retry_fate true_fate(const struct subject *failed, int64_t at)
{
    enum retry_fate fate = NOT_RETRIED;

    for (const struct subject *job = failed->retry; job; job = job->retry) {
        if (has_completed(job, at))
            return RETRIED;
        if (is_live(job, at))
            fate = BEING_RETRIED;
    }
    return fate;
}

/* With no samples to go by, any later job of the step may be the retry. */
static enum retry_fate known_fate(const struct subject *failed, int64_t at)
{
    if (failed->run->launcher != LAUNCHER_WITHOUT_SAMPLES)
        return true_fate(failed, at);

    int64_t end = failure_at(failed, at)->happened_at;

    if (end - failed->submitted_at > 2 * EARLY_NOTICE)
        end -= EARLY_NOTICE;
    EACH_JOB (job, failed->run)
        if (job->step == failed->step && job->submitted_at >= end && has_completed(job, at))
            return PERHAPS_RETRIED;
    return NOT_RETRIED;
}

/* The part of a run that a summary covers: the jobs of some partitions, and any others whose
 * failure is owed to the place that it was made for. */
struct view {
    const struct trial *trial;
    unsigned partitions;
    int place;
};

static const struct fact *failure_in(struct view view, const struct subject *job, int64_t at)
{
    const struct fact *failure = failure_at(job, at);

    if (failure && !(view.partitions & BIT(job->partition)) &&
        account_of(view.trial, failure, view.place)->debt.duty != DUTY_TO_TELL)
        return NULL;
    return failure;
}

static bool fails_again(struct view view, const struct subject *failed, int64_t at)
{
    for (const struct subject *job = failed->retry; job; job = job->retry)
        if (failure_in(view, job, at))
            return true;
    return false;
}

/* A later attempt does not count, because the reader may not be shown it. */
static bool has_work_crashed(const struct subject *failed, int64_t at)
{
    EACH_JOB (job, failed->run)
        if (job->step == failed->step && job->sample == failed->sample &&
            job->submitted_at <= failed->submitted_at && failure_at(job, at) &&
            failure_at(job, at)->kind != KIND_CANCELLED)
            return true;
    return false;
}

static bool counts_hold(struct view view, const struct run_summary *summary, const struct run *run,
                        int64_t at)
{
    bool counts_jobs = run->launcher == LAUNCHER_WITHOUT_SAMPLES;
    int counts[RETRY_FATE_COUNT] = {0};

    EACH_JOB (job, run) {
        if (!failure_in(view, job, at) || (!counts_jobs && fails_again(view, job, at)))
            continue;

        enum retry_fate fate = known_fate(job, at);
        bool has_crashed =
            counts_jobs ? failure_at(job, at)->kind != KIND_CANCELLED : has_work_crashed(job, at);

        counts[fate == NOT_RETRIED && !has_crashed ? ONLY_CANCELLED : fate]++;
    }
    return summary->counts_jobs == counts_jobs &&
           memcmp(counts, summary->counts, sizeof(counts)) == 0;
}

static bool belongs_in(const struct failed_step *step, const struct subject *job, int64_t at)
{
    return job && job->run && listing_fits(step->jobs, failure_at(job, at)) &&
           text_equal(step->name, step_names[job->step]) && known_fate(job, at) == step->fate;
}

static bool step_holds(struct view view, const struct failed_step *step, const struct run *run,
                       int64_t at)
{
    const struct story *story = view.trial->story;
    const struct strings *ids = &step->jobs->labels;
    struct map samples = {0};
    size_t jobs = 0;
    bool holds = true;

    EACH_JOB (job, run) {
        int64_t sample = job->sample;

        if (!failure_in(view, job, at) || !belongs_in(step, job, at))
            continue;
        jobs++;
        if (run->launcher != LAUNCHER_WITHOUT_SAMPLES)
            map_get(&samples, MAP_KEY(sample), 0);
    }
    for (size_t i = 0; i < ids->count; i++)
        holds &= belongs_in(step, story_find(story, ids->items[i]), at) &&
                 story_find(story, ids->items[i])->run == run;
    for (size_t i = 0; i < step->samples.count; i++)
        holds &= map_find(&samples, MAP_KEY(step->samples.items[i])) != NULL;
    holds &= jobs > 0 && map_count(&samples) == step->samples.count + (size_t)step->more_samples &&
             (ids->count == 0 || jobs == ids->count + (size_t)step->more_jobs);
    map_free(&samples);
    return holds;
}

static bool is_listed(const struct run_summary *summary, const struct subject *job, int64_t at)
{
    for (const struct failed_step *step = summary->steps; step; step = step->next)
        if (belongs_in(step, job, at))
            return true;
    return summary->has_more_steps;
}

static bool holds_at(struct view view, const struct run_summary *summary, const struct run *run,
                     int64_t at)
{
    if (summary->goes_on != is_run_live(run, at) || !counts_hold(view, summary, run, at))
        return false;
    for (const struct failed_step *step = summary->steps; step; step = step->next)
        if (!step_holds(view, step, run, at))
            return false;
    EACH_JOB (job, run)
        if (failure_in(view, job, at) && !is_listed(summary, job, at))
            return false;
    return true;
}

/* True if a summary that was made for the place may leave out that partition's jobs. */
static bool may_leave_out(const struct story *story, const struct run *run, int place,
                          int partition)
{
    const struct subject job = {.owner = run->owner, .partition = partition};

    return !is_personal(place) &&
           (story->edition_count > 1 || !audience_is_routed(story, &job, place, NEVER));
}

/* The summary was made for the place, or for one that has passed it on. */
static bool holds_for(const struct trial *trial, const struct run_summary *summary,
                      const struct run *run, int place, int64_t at)
{
    unsigned needed = 0;

    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        if (!may_leave_out(trial->story, run, place, partition))
            needed |= BIT(partition);
    for (unsigned partitions = 0; partitions < BIT(PARTITION_COUNT); partitions++)
        if ((partitions & needed) == needed &&
            holds_at((struct view){trial, partitions, place}, summary, run, at))
            return true;
    for (int from = 0; from < PLACE_COUNT; from++)
        if (trial->story->services[from].fallback == place &&
            trial->story->services[from].trouble.from != NEVER &&
            holds_for(trial, summary, run, from, at))
            return true;
    return false;
}

/* A summary may have waited, so it must be true of some moment before its post. Returns the latest
 * such, or NEVER. */
static int64_t moment_of(const struct trial *trial, const struct run_summary *summary,
                         const struct run *run, const struct letter *letter)
{
    const struct story *story = trial->story;
    int64_t tried = NEVER;

    for (size_t i = story->fact_count; i-- > 0;) {
        int64_t at = story->facts[i]->at;

        if (story->facts[i]->subject->run != run || at > letter->posted_at || at == tried)
            continue;
        tried = at;
        if (holds_for(trial, summary, run, letter->place, at))
            return at;
    }
    return NEVER;
}

/* When the first of the run's failures is read, and when the last of all its facts is. */
static int64_t first_failure_of(const struct run *run)
{
    int64_t at = NEVER;

    EACH_JOB (job, run)
        if (failure_at(job, NEVER))
            at = MIN(at, failure_at(job, NEVER)->at);
    return at;
}

static int64_t end_of(const struct run *run)
{
    int64_t at = 0;

    EACH_JOB (job, run)
        at = MAX(at, end_at(job, NEVER)->at);
    return at;
}

/* True if the place is to hear of the failure by a route that sums runs up. */
static bool is_summed_up(const struct trial *trial, const struct fact *failure, int place)
{
    if (!failure || place == HOOK)
        return false;

    const struct debt *debt = &account_of(trial, failure, place)->debt;

    return debt->duty == DUTY_TO_TELL && !debt->is_passed_on && !debt->is_awaited &&
           !(debt->route && debt->route->each_task);
}

/* True if the place is to hear of the run, or stands in for a place that is. */
static bool follows_run(const struct trial *trial, const struct run *run, int place)
{
    EACH_JOB (job, run)
        if (is_summed_up(trial, failure_at(job, NEVER), place))
            return true;
    for (int from = 0; from < PLACE_COUNT; from++)
        if (trial->story->services[from].fallback == place &&
            trial->story->services[from].trouble.from != NEVER && follows_run(trial, run, from))
            return true;
    return false;
}

/* A letter that is all about the run shows the failures that waited for it by these lines alone. */
static void note_failures(struct trial *trial, struct exhibit *exhibit,
                          const struct run_summary *summary)
{
    for (const struct failed_step *step = summary->steps; step; step = step->next) {
        for (size_t i = 0; i < step->jobs->labels.count; i++) {
            const struct fact *failure =
                failure_at(story_find(trial->story, step->jobs->labels.items[i]), NEVER);
            const struct account *account = account_of(trial, failure, exhibit->letter->place);
            bool is_shown =
                exhibit->reading.is_of_run && has_fate(account, "sent") &&
                !flag_member(account->delivery, "only_counted") &&
                time_member(account->delivery, "answered_at") == exhibit->letter->answered_at &&
                !find_naming(account, WAY_SHOWN);

            note_naming(trial, failure, is_shown ? WAY_SHOWN : WAY_TASK, exhibit);
        }
    }
}

void judge_run_summary(struct trial *trial, struct exhibit *exhibit, struct run_summary *summary)
{
    const struct letter *letter = exhibit->letter;
    const struct run *run = trial->story->runs;

    while (run && !text_equal(run->folder, summary->folder))
        run = run->next;
    summary->true_at = run ? moment_of(trial, summary, run, letter) : NEVER;
    if (!run || summary->true_at == NEVER) {
        complain(trial, "letter %zu has a summary of %s that was never true", exhibit->number,
                 summary->folder);
        return;
    }
    if ((letter->owner != NOBODY && letter->owner != run->owner) ||
        !follows_run(trial, run, letter->place))
        complain(trial, "letter %zu tells of %s, which is not for this reader", exhibit->number,
                 run->folder);
    if (letter->posted_at < MIN(end_of(run) + QUIET, first_failure_of(run) + NEARLY_AN_HOUR))
        complain(trial, "letter %zu sums up %s too early", exhibit->number, run->folder);
    exhibit->events_of_owner[run->owner]++;
    exhibit->may_mention |= BIT(run->owner);
    note_failures(trial, exhibit, summary);
}

/* True if an earlier failure of the run may have used up the message that goes at once. */
static bool follows_a_failure(const struct trial *trial, const struct fact *fact, int place)
{
    const unsigned earlier_kinds = FAILURES | BIT(fact->kind);

    EACH_JOB (job, fact->subject->run) {
        const struct fact *failure = failure_at(job, fact->at);

        if (failure && failure->index < fact->index && failure->kind != KIND_CANCELLED &&
            (BIT(failure->kind) & earlier_kinds) &&
            account_of(trial, failure, place)->debt.duty == DUTY_TO_TELL)
            return true;
    }
    return false;
}

static int64_t wait_from(const struct run *run, int64_t at)
{
    return MIN(HOUR, end_of(run) + QUIET - at);
}

int64_t longest_wait_for_run(const struct trial *trial, const struct fact *fact, int place)
{
    const struct fact *failure = fact->subject->run ? failure_at(fact->subject, fact->at) : NULL;

    if (!is_summed_up(trial, failure, place) ||
        (failure->kind != KIND_CANCELLED && !follows_a_failure(trial, failure, place)))
        return 0;
    return wait_from(fact->subject->run, fact->at);
}

static const struct run_summary *find_summary(const struct exhibit *exhibit, const struct run *run,
                                              int place, const struct run_summary *after)
{
    const struct run_summary *summary = after ? after->next : exhibit->reading.run_summaries;

    while (summary && !text_equal(summary->folder, run->folder))
        summary = summary->next;
    return (int)exhibit->letter->place == place ? summary : NULL;
}

static bool is_ever_muted(const struct story *story, const struct fact *failure, int place,
                          int64_t from, int64_t until)
{
    for (int64_t at = from; at <= until; at++)
        if (audience_is_muted(story, failure, failure->kind, place, at))
            return true;
    return false;
}

/* Whoever was told of a failure must hear that a retry has completed it. */
static void check_retry_told(struct trial *trial, const struct fact *failure, int place)
{
    const struct story *story = trial->story;
    const struct subject *retry = failure->subject;
    const struct run *run = retry->run;
    const struct account *account = account_of(trial, failure, place);

    while (retry->retry)
        retry = retry->retry;
    if (!has_completed(retry, NEVER) || !has_fate(account, "sent") || story->edition_count > 1 ||
        story->wishes[run->owner].off_from != NEVER)
        return;

    int64_t from = MAX(end_at(retry, NEVER)->at, failure->at);
    int64_t deadline = deadline_after(account->debt.route, from, wait_from(run, from));
    int64_t told_at = NEVER;

    for (const struct exhibit *exhibit = trial->exhibits;
         exhibit < trial->exhibits + trial->exhibit_count; exhibit++)
        for (const struct run_summary *summary = NULL;
             (summary = find_summary(exhibit, run, place, summary));)
            if (summary->true_at != NEVER && summary->true_at >= failure->at &&
                known_fate(failure->subject, summary->true_at) >= PERHAPS_RETRIED)
                told_at = MIN(told_at, exhibit->letter->posted_at);
    if (story->services[place].trouble.from != NEVER) {
        if (is_personal(place) || told_at != NEVER)
            return;
    } else if (told_at <= deadline) {
        return;
    }
    if (!is_ever_muted(story, failure, place, failure->at, deadline))
        complain(trial, "%s is not told in time that a retry completed %s", place_names[place],
                 failure->subject->label);
}

/* True if the run's failures come to the place by one route, and nothing divides its messages. */
static bool is_plain(const struct trial *trial, const struct run *run, int place)
{
    const struct story *story = trial->story;
    const struct debt *first = NULL;
    int failures = 0;

    for (int from = 0; from < PLACE_COUNT; from++)
        if ((from == place || story->services[from].fallback == place) &&
            story->services[from].trouble.from != NEVER)
            return false;
    EACH_JOB (job, run) {
        const struct fact *failure = failure_at(job, NEVER);
        const struct debt *debt = failure ? &account_of(trial, failure, place)->debt : NULL;

        failures += failure != NULL;
        if (!debt || debt->duty != DUTY_TO_TELL)
            continue;
        if (!is_summed_up(trial, failure, place) || (first && first->route != debt->route))
            return false;
        first = debt;
    }
    return story->edition_count == 1 && failures <= MOST_SMALL_RUN;
}

/* True if a summary that is true at `at` has more to say than one that was true at `before`: a
 * failure that did not go at once, or the success of a retry. */
static bool has_news(const struct trial *trial, const struct run *run, int place, int64_t before,
                     int64_t at)
{
    EACH_JOB (job, run) {
        const struct fact *failure = failure_at(job, at);

        if (!is_summed_up(trial, failure, place))
            continue;
        if (failure->at > before && longest_wait_for_run(trial, failure, place) > 0)
            return true;
        if (known_fate(job, at) >= PERHAPS_RETRIED &&
            (failure->at > before || known_fate(job, before) < PERHAPS_RETRIED))
            return true;
    }
    return false;
}

static void check_summaries_needed(struct trial *trial, const struct run *run, int place)
{
    int64_t most = 1 + (end_of(run) + QUIET - first_failure_of(run)) / NEARLY_AN_HOUR;
    int64_t before = 0;

    for (const struct exhibit *exhibit = trial->exhibits;
         exhibit < trial->exhibits + trial->exhibit_count; exhibit++) {
        for (const struct run_summary *summary = NULL;
             (summary = find_summary(exhibit, run, place, summary));) {
            if (summary->true_at == NEVER)
                continue;
            if (!has_news(trial, run, place, before, summary->true_at) || --most < 0)
                complain(trial, "letter %zu has a needless summary of %s", exhibit->number,
                         run->folder);
            before = summary->true_at;
        }
    }
}

/* A failure that waits goes in the letter of a summary. Only a node's has a letter of its own. */
static void check_held_back(struct trial *trial, const struct fact *failure, int place)
{
    const struct naming *shown = find_naming(account_of(trial, failure, place), WAY_SHOWN);

    if (shown && failure->kind != KIND_NODE_FAIL &&
        longest_wait_for_run(trial, failure, place) > 0 &&
        !find_summary(shown->exhibit, failure->subject->run, place, NULL) &&
        shown->exhibit->reading.count == 1)
        complain(trial, "letter %zu tells of %s by itself", shown->exhibit->number,
                 failure->subject->label);
}

void judge_runs(struct trial *trial)
{
    for (const struct run *run = trial->story->runs; run; run = run->next) {
        for (int place = 0; place < HOOK; place++) {
            bool is_simple = is_plain(trial, run, place);

            if (is_simple)
                check_summaries_needed(trial, run, place);
            EACH_JOB (job, run) {
                const struct fact *failure = failure_at(job, NEVER);

                if (!is_summed_up(trial, failure, place))
                    continue;
                check_retry_told(trial, failure, place);
                if (is_simple)
                    check_held_back(trial, failure, place);
            }
        }
    }
}
