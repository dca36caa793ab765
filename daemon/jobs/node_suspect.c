/* Counts each end for its nodes, and raises `node_suspect`, once a streak, when a node's score
 * reaches SUSPECT_SCORE. */
#include "daemon/jobs/node_suspect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/hostlist.h"
#include "daemon/jobs/detectors.h"
#include "daemon/jobs/incident.h"
#include "daemon/jobs/node_event.h"
#include "daemon/jobs/node_evidence.h"

/* These say that the job asked for too little. */
#define CAUSES_NOT_COUNTED "out_of_memory,gpu_out_of_memory,java_heap_full,time_limit"
/* Jobs that do not need that GPU, module or library still complete, and do not clear the node. */
#define LOCAL_CAUSES "gpu_fault,unknown_module,missing_library"
/* These are local too, but owners often forget to load such software, and Slurm fills one node
 * first. So the same work must have completed elsewhere. */
#define CAUSES_THAT_NEED_PROOF                                                                     \
    "command_not_found,missing_python_module,missing_r_package,old_system_library"

/* Any other cause that a log shows is likely the owner's mistake. */
static const char *const causes_of_a_node[] = {
    "gpu_fault",
    "unknown_module",
    "missing_library",
    "no_gpu",
    "gpu_build_mismatch",
    "filesystem_fault",
    "disk_full",
    "missing_file",
    "missing_script",
    "old_system_library",
    "command_not_found",
    "permission_denied",
    "illegal_instruction",
    "bus_error",
    "segmentation_fault",
    "mpi_start_failed",
    "container_failed",
    "rank_timeout",
    "child_failed",
    "killed",
    "aborted",
    "error_message",
};
_Static_assert(ARRAY_SIZE(causes_of_a_node) + 1 < 1 << 5, "each must fit in early_error");

enum {
    MAX_NODES_COUNTED = 8,           /* a wide job says little about any one of its nodes */
    SAME_WORK_SECONDS = 10 * MINUTE, /* a script that is submitted later may have been edited */
    ENOUGH_SIBLINGS = 64,            /* more successes than this change no verdict */
};

struct streak {
    int64_t start;
    int64_t end;
    int64_t gap;
};

/* Notes that the node is suspect at that moment. False if a streak goes on, which it does until
 * the longest `gap` that it was given has passed quietly. */
static bool begins_streak(const struct tracker *tracker, uint32_t node, int64_t moment, int64_t gap)
{
    struct history_key key = {HISTORY_STREAK, node, 0};
    struct streak old;

    history_load(tracker, key, &old, sizeof(old));

    bool is_new = moment < old.start - old.gap || moment > old.end + old.gap;
    struct streak streak = {moment, moment, gap};

    if (!is_new)
        streak = (struct streak){MIN(old.start, moment), MAX(old.end, moment), MAX(old.gap, gap)};
    history_save(tracker, key, &streak, sizeof(streak));
    return is_new;
}

/* True if a third of the other nodes that have had a failure since then score high too, and at
 * least `least` of them. */
static bool is_outage(const struct tracker *tracker, uint32_t node, int64_t since, int least)
{
    int doubted = node_count_others(tracker, HISTORY_DOUBTED, 0, node, since);

    return doubted >= least &&
           3 * doubted > node_count_others(tracker, HISTORY_FAILING, 0, node, since);
}

/* Judges the node at each of its failures from `since` on, because files come in any order.
 * A node is not named for a high score that other nodes share. */
static void judge(const struct tracker *tracker, uint32_t node, uint32_t fault,
                  const struct job_ends *failures, uint32_t since)
{
    int64_t window = tracker->thresholds->node_window_ms / SECOND_MS;

    for (size_t i = failures->count; i-- > 0 && failures->items[i].at >= since;) {
        uint32_t moment = failures->items[i].at;

        if (i + 1 < failures->count && failures->items[i + 1].at == moment)
            continue;

        struct node_evidence evidence =
            node_evidence_weigh(tracker, node, fault, failures, &failures->items[i]);
        bool is_sudden = evidence.sudden_owners >= tracker->thresholds->node_owners;
        bool rests_on_owners = !fault && evidence.most_completed_elsewhere < evidence.owners;

        if (rests_on_owners && evidence.score >= SUSPECT_SCORE / 2)
            history_add_end(tracker, (struct history_key){HISTORY_DOUBTED, 0, 0},
                            (struct job_end){.at = moment, .who = node}, 1);
        if (evidence.score < SUSPECT_SCORE)
            continue;
        if (rests_on_owners &&
            is_outage(tracker, node, evidence.failures->at - window, is_sudden ? 2 : 1))
            return;
        if (begins_streak(tracker, node, moment, is_sudden ? window : NODE_MEMORY_SECONDS))
            node_event_raise(tracker, node, fault != 0, &evidence);
        return;
    }
}

/* Returns false, and judges nothing, if another node has had the fault too. */
static bool judge_local_fault(const struct tracker *tracker, uint32_t node, uint32_t fault,
                              uint32_t since)
{
    if (node_count_others(tracker, HISTORY_FAILING, fault, node,
                          (int64_t)since - NODE_MEMORY_SECONDS) > 0)
        return false;

    struct job_ends failures = history_ends(tracker, HISTORY_FAILURES, node, fault);

    judge(tracker, node, fault, &failures, since);
    return true;
}

/* A node that fails at once swallows an array before any task has completed elsewhere. */
static void judge_where_work_failed(const struct tracker *tracker, uint32_t id,
                                    const struct work *work)
{
    if (node_work_elsewhere(work, 0).completed > ENOUGH_SIBLINGS)
        return;
    for (const struct work_on_node *there = work->nodes; there < work->nodes + work->count;
         there++) {
        if (there->failed_at <= there->completed_at ||
            node_work_elsewhere(work, there->node).failing > 0.5)
            continue;

        struct job_ends failures = history_ends(tracker, HISTORY_FAILURES, there->node, 0);
        size_t i = failures.count;

        while (i > 0 && failures.items[i - 1].work != id)
            i--;
        if (i == 0 || !failures.items[i - 1].is_local ||
            !judge_local_fault(tracker, there->node, failures.items[i - 1].fault, there->failed_at))
            judge(tracker, there->node, 0, &failures, there->failed_at);
    }
}

/* One job's end, while it is counted on each of its nodes. */
struct counting {
    const struct tracker *tracker;
    const struct event *event;
    struct job_end end;
    struct label cause; /* of a failure */
};

static bool count_success_cb(void *context, const char *name)
{
    const struct counting *counting = context;
    const struct tracker *tracker = counting->tracker;
    uint32_t node = (uint32_t)hash_text(name);
    struct work work;

    history_add_end(tracker, (struct history_key){HISTORY_SUCCESSES, node, 0},
                    (struct job_end){.at = counting->end.at}, SUCCESSES_KEPT);
    if (history_add_to_work(tracker, node, counting->end, false, &work))
        judge_where_work_failed(tracker, counting->end.work, &work);
    return false;
}

static bool has_cause_in(const struct snapshot *job, const char *causes)
{
    return job->log_cause && span_in_list(span_of(job->log_cause), causes);
}

/* A hash of the software that the log names as missing, or 0. */
static int64_t missing_software_of(const struct snapshot *job)
{
    static const enum fact_kind kinds[] = {FACT_ENV_MODULE, FACT_LIBRARY, FACT_MODULE, FACT_PACKAGE,
                                           FACT_COMMAND};

    if (!has_cause_in(job, LOCAL_CAUSES "," CAUSES_THAT_NEED_PROOF))
        return 0;

    struct facts facts = facts_read(job->log_facts, FACTS_SHARED);

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (facts.values[kinds[i]][0])
            return hash_text(facts.values[kinds[i]]);
    return 0;
}

/* The cause, with what is missing if the log names it. */
static uint32_t fault_of(const struct snapshot *job, const struct node_example *example)
{
    int64_t hash =
        hash_text(job->log_cause ? job->log_cause : example->cause.text) ^ missing_software_of(job);

    if (has_cause_in(job, "gpu_fault"))
        return node_gpu_fault((uint32_t)hash_text(example->node.text));
    return (uint32_t)hash | 1; /* never 0, which stands for all */
}

static void count_failure(const struct counting *counting, uint32_t node, uint32_t fault,
                          bool is_only_node)
{
    const struct tracker *tracker = counting->tracker;
    struct job_end on_node = {.at = counting->end.at, .who = node, .owner = counting->end.who};

    history_add_end(tracker, (struct history_key){HISTORY_FAILURES, node, fault}, counting->end,
                    ENDS_OF_ONE_KEPT);
    if (is_only_node)
        history_add_end(tracker, (struct history_key){HISTORY_FAILING, 0, fault}, on_node, 1);
}

static bool count_failure_cb(void *context, const char *name)
{
    struct counting *counting = context;
    const struct tracker *tracker = counting->tracker;
    const struct snapshot *job = &counting->event->snapshot;
    struct node_example example = {label_printf("%s", name), counting->cause, snapshot_label(job),
                                   shared_failure_id_of(counting->event)};
    uint32_t node = (uint32_t)hash_text(name);
    /* A job on several nodes does not show on which of them its work fails. */
    bool is_only_node = strcmp(job->nodes, name) == 0;
    struct work work;

    counting->end.fault = fault_of(job, &example) % FAULT_LIMIT;
    history_save(tracker, (struct history_key){HISTORY_EXAMPLE, node, counting->end.fault},
                 &example, sizeof(example));
    if (is_only_node)
        history_add_to_work(tracker, node, counting->end, true, &work);
    if (counting->end.is_local) {
        count_failure(counting, node, counting->end.fault, is_only_node);
        judge_local_fault(tracker, node, counting->end.fault, counting->end.at);
    }
    count_failure(counting, node, 0, is_only_node);

    struct job_ends failures = history_ends(tracker, HISTORY_FAILURES, node, 0);

    judge(tracker, node, 0, &failures, counting->end.at);
    return false;
}

/* An array, or the jobs of one owner's script that were submitted at about the same time. */
static uint32_t work_of(const struct snapshot *job)
{
    int64_t parts[] = {hash_text(job->user), hash_text(job->job_id), 0};

    if (job->array_job_id) {
        parts[1] = hash_text(job->array_job_id);
    } else if (job->command) {
        parts[1] = hash_text(job->command);
        parts[2] = job->submit_time / SAME_WORK_SECONDS;
    }
    return (uint32_t)hash_bytes(parts, sizeof(parts));
}

/* False for a failure that says nothing of its nodes. */
static bool may_blame_node(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    return !event->is_in_incident && job->signal != SIGNAL_OUT_OF_MEMORY &&
           job->step_signal != SIGNAL_OUT_OF_MEMORY && !has_cause_in(job, CAUSES_NOT_COUNTED);
}

static bool passes_limit_cb(void *count, const char *name)
{
    (void)name;
    return ++*(int *)count > MAX_NODES_COUNTED;
}

/* A record may lack the number of its nodes, or list more than it says. */
static bool is_wide(const struct snapshot *job)
{
    int listed = 0;

    hostlist_each(job->nodes, passes_limit_cb, &listed);
    return MAX(job->node_count, listed) > MAX_NODES_COUNTED;
}

static uint32_t early_error_of(const struct tracker *tracker, const struct snapshot *job)
{
    if (job->sample.run_seconds > tracker->thresholds->node_runtime_ms / SECOND_MS)
        return 0;
    if (!job->log_cause)
        return 1;
    for (uint32_t i = 0; i < ARRAY_SIZE(causes_of_a_node); i++)
        if (text_equal(job->log_cause, causes_of_a_node[i]))
            return 2 + i;
    return 0;
}

void detect_node_suspect(const struct tracker *tracker, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    bool failed = event->kind == EVENT_FAILED;
    int64_t ended_at = tracker->now;

    if ((!failed && event->kind != EVENT_COMPLETED) || !job->user || !job->nodes ||
        job->interactive == 1 || is_wide(job) || job->sample.run_seconds == UNKNOWN ||
        (failed && !may_blame_node(event)))
        return;
    if (job->end_time != UNKNOWN)
        ended_at = job->end_time;
    else if (job->sample.captured_at != UNKNOWN)
        ended_at = job->sample.captured_at;

    struct job_end end = {
        .at = (uint32_t)ended_at,
        .who = (uint32_t)hash_text(job->user),
        .work = work_of(job),
    };

    if (!failed) {
        hostlist_each(job->nodes, count_success_cb, &(struct counting){tracker, event, .end = end});
        return;
    }

    struct cause cause = cause_of(event);

    end.early_error = early_error_of(tracker, job) & 31;
    end.needs_proof = has_cause_in(job, CAUSES_THAT_NEED_PROOF) && missing_software_of(job) != 0;
    end.is_local = end.needs_proof || has_cause_in(job, LOCAL_CAUSES);
    /* The signal that --signal asks for ends a job that has run out of time. */
    if (!text_equal(cause.id, "time_limit_signal"))
        hostlist_each(job->nodes, count_failure_cb,
                      &(struct counting){tracker, event, end, cause.name});
}

struct forgetting {
    const struct tracker *tracker;
    struct job_end end; /* only `at` and `who` */
    int nodes;
};

static bool forget_cb(void *context, const char *name)
{
    struct forgetting *forgetting = context;
    const struct tracker *tracker = forgetting->tracker;
    uint32_t node = (uint32_t)hash_text(name);
    struct history_key streak_key = {HISTORY_STREAK, node, 0};
    struct job_end end = forgetting->end;
    struct streak streak;

    if (history_take_end(tracker, (struct history_key){HISTORY_FAILURES, node, 0}, &end)) {
        if (end.is_local)
            history_take_end(tracker, (struct history_key){HISTORY_FAILURES, node, end.fault},
                             &end);
        history_load(tracker, streak_key, &streak, sizeof(streak));
        if (streak.start == end.at)
            history_save(tracker, streak_key, &(struct streak){0}, sizeof(streak));
    }
    return ++forgetting->nodes == MAX_NODES_COUNTED;
}

void node_suspect_forget(const struct tracker *tracker, const struct shared_failure *failure)
{
    struct job_end end = {.at = (uint32_t)failure->at, .who = (uint32_t)hash_text(failure->owner)};

    hostlist_each(failure->nodes, forget_cb, &(struct forgetting){tracker, .end = end});
}
