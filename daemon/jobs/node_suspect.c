/* Raises `node_suspect`, once a streak. A node's failures are weighed against its successes, and
 * against the same work elsewhere. Only with neither is it enough that several owners failed early.
 * It goes by Slurm's end times, so that a backlog gives the same events as a live watch. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/base.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "daemon/jobs/detectors.h"
#include "daemon/jobs/siblings.h"
#include "daemon/jobs/tracker.h"

/* A streak is the state of one node: the first and last moment that it was blamed for, and then
 * the owners whose jobs failed early there, each with the time. */
enum {
    STREAK_START,
    STREAK_END,
    FIRST_OWNER,
    OWNER = 0,
    FAILED_AT = 1,
    PER_OWNER = 2,
};

/* An owner's failures share a slot only if they are close, so that an old one which is read late
 * leaves a newer one standing. */
static bool is_slot_for(const int64_t *slot, int64_t owner, int64_t failed_at, int64_t window)
{
    return slot[OWNER] == owner && llabs(slot[FAILED_AT] - failed_at) <= window;
}

static void note_owner(struct detector_state *state, int64_t owner, int64_t failed_at,
                       int64_t window)
{
    int64_t *numbers = state->numbers;
    size_t slot = FIRST_OWNER;
    size_t oldest = FIRST_OWNER;

    for (; slot < state->count && !is_slot_for(numbers + slot, owner, failed_at, window);
         slot += PER_OWNER)
        if (numbers[slot + FAILED_AT] < numbers[oldest + FAILED_AT])
            oldest = slot;
    if (slot == DETECTOR_NUMBERS)
        slot = oldest;
    state->count = MAX(state->count, slot + PER_OWNER);
    numbers[slot + OWNER] = owner;
    numbers[slot + FAILED_AT] = failed_at;
}

static int64_t count_owners(const struct detector_state *state, int64_t start, int64_t end)
{
    int64_t owners[DETECTOR_NUMBERS];
    size_t count = 0;

    for (size_t slot = FIRST_OWNER; slot < state->count; slot += PER_OWNER) {
        const int64_t *failure = state->numbers + slot;
        size_t same = 0;

        while (same < count && owners[same] != failure[OWNER])
            same++;
        if (same == count && failure[FAILED_AT] >= start && failure[FAILED_AT] <= end)
            owners[count++] = failure[OWNER];
    }
    return (int64_t)count;
}

/* The most owners in any window that holds `moment`: files are not read in the order of time. */
static int64_t most_owners(const struct detector_state *state, int64_t moment, int64_t window)
{
    int64_t most = 0;

    for (size_t first = FIRST_OWNER; first < state->count; first += PER_OWNER) {
        int64_t start = state->numbers[first + FAILED_AT];

        if (start <= moment && moment <= start + window)
            most = MAX(most, count_owners(state, start, start + window));
    }
    return most;
}

/* Gives a streak that is new its first numbers. */
static void node_streak_open(struct detector_state *streak)
{
    if (streak->count < FIRST_OWNER || streak->count % PER_OWNER != 0)
        *streak = (struct detector_state){.numbers = {UNKNOWN, UNKNOWN}, .count = FIRST_OWNER};
}

/* Notes a failure, and returns the most owners in any window of that many seconds that holds it. */
static int64_t node_streak_add(struct detector_state *streak, int64_t owner, int64_t failed_at,
                               int64_t window)
{
    note_owner(streak, owner, failed_at, window);
    return most_owners(streak, failed_at, window);
}

/* True if the node was blamed within `gap` seconds of that moment. The streak then grows to it. */
static bool node_streak_goes_on(struct detector_state *streak, int64_t moment, int64_t gap)
{
    int64_t *numbers = streak->numbers;

    if (numbers[STREAK_START] == UNKNOWN || moment < numbers[STREAK_START] - gap ||
        moment > numbers[STREAK_END] + gap)
        return false;
    numbers[STREAK_START] = MIN(numbers[STREAK_START], moment);
    numbers[STREAK_END] = MAX(numbers[STREAK_END], moment);
    return true;
}

static void node_streak_begin(struct detector_state *streak, int64_t moment)
{
    streak->numbers[STREAK_START] = streak->numbers[STREAK_END] = moment;
}

enum {
    /* A wide job that fails says little about any one of its nodes. */
    MAX_NODES_COUNTED = 8,
    /* Jobs of one script that are submitted this close together are one piece of work. */
    SAME_WORK_SECONDS = 10 * MINUTE,
};

#define USUAL_SHARE_THAT_FAILS 0.2

/* Any other cause that a log shows is plainly the owner's. */
#define CAUSES_OF_A_NODE                                                                           \
    "gpu_fault,no_gpu,gpu_build_mismatch,filesystem_fault,disk_full,missing_file,missing_script,"  \
    "missing_library,old_system_library,command_not_found,unknown_module,permission_denied,"       \
    "illegal_instruction,bus_error,segmentation_fault,mpi_start_failed,container_failed,"          \
    "rank_timeout,child_failed,killed,aborted,error_message"

/* One job's end, while it is counted against each of its nodes. */
struct end {
    const struct tracker *tracker;
    const struct snapshot *job;
    struct outcome outcome;
    bool is_early;
    struct detector_state work;
    struct detector_state cluster;
};

static void load(const struct end *end, const struct hash128 *key, struct detector_state *state)
{
    end->tracker->store.load(end->tracker->store.context, key, state);
}

static void save(const struct end *end, const struct hash128 *key,
                 const struct detector_state *state)
{
    end->tracker->store.save(end->tracker->store.context, key, state);
}

static struct hash128 key_of(const struct end *end, const char *what, const char *name)
{
    return hash128_printf("%s\n%s\n%s", what, end->tracker->cluster, name);
}

/* Takes over the texts. Says nothing if the node was blamed within `gap` seconds. */
static void blame(const struct end *end, const char *node, struct detector_state *streak,
                  int64_t gap, char *summary, char *hints)
{
    const struct tracker *tracker = end->tracker;
    int64_t moment = end->outcome.ended_at;
    struct event event = event_of_subject(EVENT_NODE_SUSPECT, tracker->cluster, node,
                                          label_printf("%" PRId64, moment).text);

    event.text = (struct event_text){.summary = summary, .hints = hints};
    if (!node_streak_goes_on(streak, moment, gap)) {
        node_streak_begin(streak, moment);
        tracker_raise_once(tracker, &event);
    }
    free(summary);
    free(hints);
}

#define ADVICE "Check the node and its mounts."

static void judge_failure(const struct end *end, const char *node,
                          const struct detector_state *outcomes, struct detector_state *streak)
{
    const struct thresholds *thresholds = end->tracker->thresholds;
    int64_t window = thresholds->node_window_ms / SECOND_MS;
    int64_t moment = end->outcome.ended_at;
    int64_t owners = node_streak_add(streak, end->outcome.who, moment, window);
    struct label early = duration_label(thresholds->node_runtime_ms / SECOND_MS);
    struct label example = snapshot_label(end->job);
    struct outcome_counts here;
    struct outcome_counts elsewhere;

    outcomes_split(&end->cluster, hash_text(node), moment, DAY, &here, &elsewhere);

    /* Where jobs fail on every node, failures say less of this one. A small sample overstates the
     * share that fails elsewhere. */
    double share = (double)elsewhere.failed / (double)(elsewhere.failed + elsewhere.completed + 4);
    struct node_evidence evidence =
        outcomes_weigh(outcomes, moment, MAX(share - 0.15, USUAL_SHARE_THAT_FAILS));

    outcomes_split(&end->cluster, hash_text(node), moment, window, &here, &elsewhere);
    if (evidence.is_strong && evidence.owners >= thresholds->node_owners)
        blame(end, node, streak, DAY,
              xasprintf("%" PRId64 " of the last %" PRId64 " jobs on %s failed early",
                        evidence.counts.failed, evidence.counts.failed + evidence.counts.completed,
                        node),
              xasprintf("They are of %" PRId64
                        " owners, and each failed in its first %s. One of them is job %s.\n" ADVICE,
                        evidence.owners, early.text, example.text));
    else if (owners >= thresholds->node_owners && !evidence.has_successes &&
             elsewhere.failed <= 3 * here.failed)
        blame(end, node, streak, window,
              xasprintf("jobs of %" PRId64 " owners failed early on %s", owners, node),
              xasprintf("Each failed in its first %s, and all within %s. One of them is job %s. No "
                        "job was seen to complete there in the last day.\n" ADVICE,
                        early.text, duration_label(window).text, example.text));
    else
        node_streak_goes_on(streak, moment, window);
}

static bool count_on_node(void *context, const char *node)
{
    struct end *end = context;
    struct hash128 key = key_of(end, "outcomes", node);
    struct outcome_counts here;
    struct outcome_counts elsewhere;
    struct detector_state outcomes;
    struct detector_state streak;

    if (strcmp(end->job->nodes, node) == 0)
        siblings_add(&end->work, node, end->outcome.failed);
    siblings_split(&end->work, node, &here, &elsewhere);
    if (end->outcome.failed && (!end->is_early || elsewhere.failed > elsewhere.completed))
        return false;
    load(end, &key, &outcomes);
    outcomes_add(&outcomes, end->outcome);
    save(end, &key, &outcomes);
    outcomes_add(&end->cluster,
                 (struct outcome){end->outcome.ended_at, hash_text(node), 0, end->outcome.failed});
    if (!end->outcome.failed)
        return false;
    key = key_of(end, "node", node);
    load(end, &key, &streak);
    node_streak_open(&streak);
    judge_failure(end, node, &outcomes, &streak);
    save(end, &key, &streak);
    return false;
}

static void judge_siblings(const struct end *end)
{
    struct label node = siblings_blame(&end->work);
    const char *array = end->job->array_job_id;
    struct outcome_counts here;
    struct outcome_counts elsewhere;
    struct detector_state streak;

    if (!node.text[0])
        return;

    struct hash128 key = key_of(end, "node", node.text);

    siblings_split(&end->work, node.text, &here, &elsewhere);
    load(end, &key, &streak);
    node_streak_open(&streak);
    blame(end, node.text, &streak, DAY,
          xasprintf("%" PRId64 " of %" PRId64 " %s%s failed on %s", here.failed,
                    here.failed + here.completed, array ? "tasks of array " : "jobs of one script",
                    array ? array : "", node.text),
          xasprintf("On other nodes, %" PRId64 " of %" PRId64 " have completed.\n" ADVICE,
                    elsewhere.completed, elsewhere.completed + elsewhere.failed));
    save(end, &key, &streak);
}

static struct hash128 work_of(const struct end *end)
{
    const struct snapshot *job = end->job;
    int64_t submitted = job->submit_time / SAME_WORK_SECONDS;

    if (job->array_job_id || !job->command)
        return key_of(end, "work", job->array_job_id ? job->array_job_id : job->job_id);
    return hash128_printf("work\n%s\n%s\n%s\n%" PRId64, end->tracker->cluster, job->user,
                          job->command, submitted);
}

static bool is_owners_fault(const struct snapshot *job)
{
    return job->signal == SIGNAL_OUT_OF_MEMORY || job->step_signal == SIGNAL_OUT_OF_MEMORY ||
           (job->log_cause && !span_in_list(span_of(job->log_cause), CAUSES_OF_A_NODE));
}

void detect_node_suspect(const struct tracker *tracker, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    bool failed = event->kind == EVENT_FAILED;

    if ((!failed && event->kind != EVENT_COMPLETED) || !job->user || !job->nodes ||
        job->interactive == 1 || job->node_count > MAX_NODES_COUNTED ||
        job->sample.run_seconds == UNKNOWN || (failed && is_owners_fault(job)))
        return;

    struct end end = {tracker, job,
                      .is_early = job->sample.run_seconds <=
                                  tracker->thresholds->node_runtime_ms / SECOND_MS};
    struct hash128 work = work_of(&end);
    struct hash128 cluster = key_of(&end, "outcomes", "");
    int64_t ended_at = tracker->now;

    if (job->end_time != UNKNOWN)
        ended_at = job->end_time;
    else if (job->sample.captured_at != UNKNOWN)
        ended_at = job->sample.captured_at;
    end.outcome =
        (struct outcome){ended_at, hash_text(job->user), hash_bytes(&work, sizeof(work)), failed};
    load(&end, &work, &end.work);
    load(&end, &cluster, &end.cluster);
    hostlist_each(job->nodes, count_on_node, &end);
    judge_siblings(&end);
    if (end.work.count > 0)
        save(&end, &work, &end.work);
    if (end.cluster.count > 0)
        save(&end, &cluster, &end.cluster);
}
