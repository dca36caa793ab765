#include "daemon/jobs/successors.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/dependency.h"
#include "common/model/launcher.h"
#include "daemon/jobs/same_work.h"

enum {
    /* A job's last words, and the scheduler's next pass, come within this time of its end. */
    HANDOVER_SECONDS = MINUTE,
    SAME_MOMENT_SECONDS = 2,
    LATEST_RELEASE_SECONDS = HOUR, /* a node's epilog can hold up the release */
};

static int64_t number_of(const char *text)
{
    return span_number(span_of(text));
}

/* What its owner calls the job, or its array. */
static int64_t id_of(const struct snapshot *job)
{
    return number_of(job->array_job_id ? job->array_job_id : job->job_id);
}

/* Slurm does not show the text of --wrap, or of a script on sbatch's input. A name that the owner
 * chose then stands for it, with the time limit. A record from accounting has no log or script. */
static bool is_known_by_name(const struct snapshot *job)
{
    return job->std_out && job->name && !span_in_list(span_of(job->name), "wrap,sbatch") &&
           !launch_of(job).launcher;
}

bool successors_are_possible(const struct snapshot *job)
{
    return job->user && job->batch != 0 && job->cron != 1 &&
           (job->command || is_known_by_name(job));
}

/* The keys under which jobs are filed. */

static void add_key(struct strings *keys, const char *work, const char *type, const char *what)
{
    struct hash128 key = hash128_printf("%s\n%s\n%s", work, type, what);

    strings_add_new(keys, hash128_hex(&key).text);
}

/* With an UNKNOWN task, for a job or a whole array. */
static void add_key_of_end(struct strings *keys, const char *work, bool has_succeeded, int64_t id,
                           int64_t task)
{
    add_key(keys, work, has_succeeded ? "success" : "failure",
            label_printf("%" PRId64 "_%" PRId64, id, task).text);
}

/* Jobs that take turns must share a name, so without a script nothing shows that they are legs. */
static void add_key_of_name(struct strings *keys, const char *work, const struct snapshot *job)
{
    if (job->name && job->command)
        add_key(keys, work, "singleton", job->name);
}

static void add_key_of_rerun(struct strings *keys, const struct snapshot *job)
{
    add_key(keys, job->user, "requeue", job->job_id);
}

/* Such a job gathers their results. Slurm drops each condition that is met, so a leg that waits for
 * all the legs before it names only one when its turn comes. */
static bool waits_for_several(struct span list)
{
    struct condition first = {0};

    if (!dependency_take(&list, &first))
        return false;
    for (struct condition other = first; dependency_take(&list, &other);)
        if (!text_equal(other.job_id.text, first.job_id.text) || other.task != first.task)
            return true;
    return false;
}

static void add_keys_of_dependency(struct strings *keys, const char *work,
                                   const struct snapshot *job)
{
    struct span list = span_of(job->dependency);

    if (waits_for_several(list))
        return;
    if (strstr(job->dependency, "singleton"))
        add_key_of_name(keys, work, job);
    for (struct condition condition = {0}; dependency_take(&list, &condition);) {
        int64_t id = number_of(condition.job_id.text);

        if (span_in_list(condition.type, "afterany,afternotok"))
            add_key_of_end(keys, work, false, id, condition.task);
        if (span_in_list(condition.type, "afterany,afterok,aftercorr"))
            add_key_of_end(keys, work, true, id, condition.task);
    }
}

static bool can_run(const struct snapshot *job)
{
    if (snapshot_has_run(job))
        return true;
    if (slurm_state_find(job->state)->class == STATE_ENDED || cause_will_last(job))
        return false;
    return !job->dependency || dependency_needs_one(job->dependency) ||
           !strstr(job->dependency, "(failed)");
}

/* A job that is submitted in another's last seconds is released before any capture shows what it
 * waits for. Only its times tell. So the jobs of one script that were never seen to wait are listed
 * by the hour of their EligibleTime. A script whose list fills is no chain of legs, but a sweep. */
enum {
    ARRIVAL_ID,
    ARRIVAL_ELIGIBLE_TIME, /* UNKNOWN for a job that cannot run */
    ARRIVAL_LIKENESS,
    ARRIVAL_ARGUMENTS,
    ARRIVAL_NUMBERS
};

static struct hash128 key_of_arrivals(const struct tracker *tracker, const char *work, int64_t hour)
{
    return hash128_printf("arrivals\n%s\n%s\n%" PRId64, tracker->cluster, work, hour);
}

static int64_t likeness_of(const struct snapshot *job, bool has_waited)
{
    return hash_text(job->name) ^ (hash_text(job->work_dir) >> 1) ^ has_waited;
}

static void note_arrival(const struct tracker *tracker, const char *work,
                         const struct snapshot *job)
{
    const struct tracker_store *store = &tracker->store;
    const int64_t arrival[ARRIVAL_NUMBERS] = {
        id_of(job), can_run(job) ? job->eligible_time : UNKNOWN,
        likeness_of(job, job->eligible_time > job->submit_time),
        hash_text(same_work_arguments(job))};
    struct hash128 key = key_of_arrivals(tracker, work, job->eligible_time / HOUR);
    struct detector_state list;
    size_t place = 0;

    store->load(store->context, &key, &list);
    if (list.count == DETECTOR_NUMBERS)
        return;
    while (place < list.count && list.numbers[place + ARRIVAL_ID] != arrival[ARRIVAL_ID])
        place += ARRIVAL_NUMBERS;
    if (place < list.count && memcmp(list.numbers + place, arrival, sizeof(arrival)) == 0)
        return;
    memcpy(list.numbers + place, arrival, sizeof(arrival));
    list.count = MAX(list.count, place + ARRIVAL_NUMBERS);
    store->save(store->context, &key, &list);
}

static bool arrives_after(const int64_t *arrival, const struct snapshot *leg)
{
    int64_t delay = arrival[ARRIVAL_ELIGIBLE_TIME] - leg->end_time;
    bool has_same_arguments = arrival[ARRIVAL_ARGUMENTS] == hash_text(same_work_arguments(leg));

    if (arrival[ARRIVAL_ID] <= id_of(leg) || arrival[ARRIVAL_ELIGIBLE_TIME] < leg->end_time)
        return false;
    if (arrival[ARRIVAL_LIKENESS] == likeness_of(leg, true))
        return delay <= HANDOVER_SECONDS && (has_same_arguments || !*same_work_arguments(leg));
    return arrival[ARRIVAL_LIKENESS] == likeness_of(leg, false) && delay <= SAME_MOMENT_SECONDS &&
           has_same_arguments;
}

static int64_t find_arrival(const struct tracker *tracker, const char *work,
                            const struct snapshot *leg)
{
    const struct tracker_store *store = &tracker->store;

    for (int64_t hour = leg->end_time / HOUR; hour <= (leg->end_time + HANDOVER_SECONDS) / HOUR;
         hour++) {
        struct hash128 key = key_of_arrivals(tracker, work, hour);
        struct detector_state list;

        store->load(store->context, &key, &list);
        if (list.count == DETECTOR_NUMBERS)
            return UNKNOWN;
        for (size_t place = 0; place < list.count; place += ARRIVAL_NUMBERS)
            if (arrives_after(list.numbers + place, leg))
                return list.numbers[place + ARRIVAL_ID];
    }
    return UNKNOWN;
}

void successors_note(const struct tracker *tracker, const struct job *job,
                     const struct snapshot *snapshot)
{
    if (!successors_are_possible(snapshot))
        return;

    char *work = same_work_key(snapshot);
    int64_t original = same_work_copied_job(snapshot);
    bool may_have_waited =
        snapshot->command && job->showed_dependency != 1 && snapshot->restarts <= 0;
    struct strings keys = {0};

    if (snapshot->restarts > 0)
        add_key_of_rerun(&keys, snapshot);
    if (snapshot->dependency)
        add_keys_of_dependency(&keys, work, snapshot);
    else if (may_have_waited && original != UNKNOWN)
        add_key_of_end(&keys, work, false, original, UNKNOWN);
    else if (may_have_waited && !snapshot->array_job_id && snapshot->eligible_time != UNKNOWN)
        note_arrival(tracker, work, snapshot);
    tracker->store.note_waiter(tracker->store.context, &keys,
                               &(struct seen_job){tracker->cluster, *snapshot, *job});
    strings_free(&keys);
    free(work);
}

/* A recurring job submits its next turn with --begin, and that turn does other work. What waits for
 * a task may be released only with the whole array. */
static bool waits_for_its_time(const struct snapshot *waiter, const struct snapshot *leg)
{
    if (waiter->restarts > 0)
        return false;
    return text_equal(waiter->reason, "BeginTime") ||
           (!leg->array_job_id && leg->end_time != UNKNOWN &&
            waiter->eligible_time > leg->end_time + LATEST_RELEASE_SECONDS);
}

/* One that was cancelled well after the end was still waiting then. */
static bool was_released_by(const struct snapshot *waiter, const struct snapshot *leg)
{
    if (waits_for_its_time(waiter, leg))
        return false;
    if (leg->end_time == UNKNOWN)
        return can_run(waiter);

    bool was_cancelled_later = text_equal(waiter->state, "CANCELLED") &&
                               waiter->end_time > leg->end_time + HANDOVER_SECONDS;
    int64_t free_since = waiter->eligible_time;

    if (free_since == UNKNOWN)
        free_since = waiter->start_time;
    /* A requeue gives a job a new submit time. */
    if (waiter->restarts <= 0 && waiter->submit_time > leg->end_time + HANDOVER_SECONDS)
        return false;
    return (can_run(waiter) || was_cancelled_later) &&
           (free_since == UNKNOWN || free_since >= leg->end_time);
}

/* A task's work is carried on by the same task of another array, or by a job that waits for just
 * that task. */
static bool takes_task(const struct seen_job *waiter, const struct snapshot *leg)
{
    int64_t task = number_of(leg->array_task_id);

    return task == UNKNOWN || task_list_holds(waiter->snapshot.array_task_id, task) ||
           task_list_holds(waiter->job.known_tasks, task);
}

static int64_t find_filed(const struct tracker *tracker, const struct strings *keys,
                          const struct snapshot *leg, bool needs_task)
{
    int64_t found = UNKNOWN;

    for (size_t key = 0; key < keys->count && found == UNKNOWN; key++) {
        struct seen_jobs waiters = tracker->store.find_waiters(
            tracker->store.context, tracker->cluster, keys->items[key], id_of(leg) + 1);

        for (size_t i = 0; i < waiters.count && found == UNKNOWN; i++) {
            const struct seen_job *waiter = waiters.items[i];

            if (id_of(&waiter->snapshot) != id_of(leg) &&
                text_equal(waiter->snapshot.user, leg->user) &&
                same_work_is_done_by(leg, &waiter->snapshot) &&
                was_released_by(&waiter->snapshot, leg) && (!needs_task || takes_task(waiter, leg)))
                found = id_of(&waiter->snapshot);
        }
        seen_jobs_free(&waiters);
    }
    return found;
}

static int64_t find_of_work(const struct tracker *tracker, const char *work,
                            const struct event *end)
{
    const struct snapshot *leg = &end->snapshot;
    bool has_succeeded = !event_kind_in(end->kind, EVENTS_FAILURES);
    int64_t whole = leg->het_job_id ? number_of(leg->het_job_id) : id_of(leg);
    struct strings of_whole = {0};
    struct strings of_task = {0};

    add_key_of_end(&of_whole, work, has_succeeded, whole, UNKNOWN);
    add_key_of_name(&of_whole, work, leg);
    if (leg->array_task_id)
        add_key_of_end(&of_task, work, has_succeeded, whole, number_of(leg->array_task_id));
    if (leg->array_task_id && number_of(leg->job_id) != whole)
        add_key_of_end(&of_task, work, has_succeeded, number_of(leg->job_id), UNKNOWN);

    int64_t found = find_filed(tracker, &of_task, leg, false);

    if (found == UNKNOWN)
        found = find_filed(tracker, &of_whole, leg, true);
    strings_free(&of_whole);
    strings_free(&of_task);
    return found;
}

int64_t successors_find(const struct tracker *tracker, const struct event *end)
{
    const struct snapshot *leg = &end->snapshot;

    if (!successors_are_possible(leg))
        return UNKNOWN;

    char *work = same_work_key(leg);
    char *copy = same_work_key_of_copy(leg, number_of(leg->job_id));
    int64_t found = find_of_work(tracker, work, end);

    if (found == UNKNOWN)
        found = find_of_work(tracker, copy, end);
    if (found == UNKNOWN && leg->command && !leg->array_job_id && leg->end_time != UNKNOWN)
        found = find_arrival(tracker, work, leg);
    free(work);
    free(copy);
    return found;
}

struct seen_job *successors_find_rerun(const struct tracker *tracker, const struct event *end)
{
    struct strings keys = {0};
    struct seen_job *rerun = NULL;

    add_key_of_rerun(&keys, &end->snapshot);

    struct seen_jobs jobs =
        tracker->store.find_waiters(tracker->store.context, tracker->cluster, keys.items[0], 0);

    if (jobs.count > 0 && jobs.items[0]->snapshot.restarts > MAX(end->snapshot.restarts, 0))
        rerun = seen_job_copy(jobs.items[0]);
    seen_jobs_free(&jobs);
    strings_free(&keys);
    return rerun;
}
