#include "daemon/jobs/node_evidence.h"

#include <sys/param.h>

#define SUCCESS_WEIGHT log(6) /* a healthy node completes six times as many jobs */
#define ROUNDING 1e-9         /* so that three thirds reach the whole */
#define USUAL_CHANCE 0.2      /* that a job fails on a healthy node */
#define LEAST_CHANCE 0.24     /* any work can meet a few bad inputs in a row */

enum {
    FEW_NODES = 3, /* on so many, jobs may fail at about one time by chance */
};

struct elsewhere node_work_elsewhere(const struct work *work, uint32_t node)
{
    struct elsewhere elsewhere = {0};
    int nodes = 0;

    for (const struct work_on_node *other = work->nodes; other < work->nodes + work->count;
         other++) {
        if (other->node == node)
            continue;
        nodes++;
        elsewhere.ends += other->failed + other->completed;
        elsewhere.completed += other->completed;
        /* Where its latest job failed, the work may have broken since it last completed. */
        if (other->failed_at > other->completed_at)
            elsewhere.failing += 1;
        else
            elsewhere.failing += (double)other->failed / MAX(other->failed + other->completed, 1);
    }
    elsewhere.failing /= MAX(nodes, 1);
    return elsewhere;
}

/* The chance of a failure on a healthy node: the share that fails elsewhere, with two imagined
 * ends for when little is known. An owner who has just failed is expected to fail again. */
static double chance_of(struct elsewhere elsewhere, bool is_new_owner)
{
    double expected = is_new_owner ? USUAL_CHANCE : 1;
    double chance = (elsewhere.failing * elsewhere.ends + 2 * expected) / (elsewhere.ends + 2);

    return MAX(chance, MIN(expected, LEAST_CHANCE));
}

static int count_since(const struct job_ends *ends, int64_t since, uint32_t but_who)
{
    int count = 0;

    for (const struct job_end *end = ends->items; end < ends->items + ends->count; end++)
        count += end->at >= since && end->who != but_who;
    return count;
}

int node_count_others(const struct tracker *tracker, enum history_kind kind, uint32_t fault,
                      uint32_t node, int64_t since)
{
    struct job_ends nodes = history_ends(tracker, kind, 0, fault);

    return count_since(&nodes, since, node);
}

uint32_t node_gpu_fault(uint32_t node)
{
    return (node | 1) % FAULT_LIMIT;
}

static bool has_completed_since(const struct work *work, uint32_t node, uint32_t since)
{
    for (size_t i = 0; i < work->count; i++)
        if (work->nodes[i].node == node)
            return work->nodes[i].completed_at > since;
    return false;
}

/* The `node_window` that ends with a node's last failure. */
struct lately {
    uint32_t node;
    int64_t since;
    uint32_t early_error;    /* the last failure's, if `look_around` allows; or 0 */
    struct job_ends failing; /* the latest failure of each node */
};

/* Early failures count for more only if nothing speaks for the node, and the rest is calm. */
static void look_around(const struct tracker *tracker, const struct job_ends *successes,
                        const struct job_end *last, struct lately *lately)
{
    if (count_since(successes, (int64_t)last->at - DAY, lately->node) > 0)
        return;
    lately->failing = history_ends(tracker, HISTORY_FAILING, 0, 0);
    if (count_since(&lately->failing, lately->since, lately->node) <= FEW_NODES)
        lately->early_error = last->early_error;
}

/* True for an early failure like the last, whose owner has not just failed elsewhere too. */
static bool is_sudden_in(const struct lately *lately, const struct job_end *failure)
{
    if (!lately->early_error || failure->early_error != lately->early_error ||
        failure->at < lately->since)
        return false;
    for (size_t i = 0; i < lately->failing.count; i++) {
        const struct job_end *other = &lately->failing.items[i];

        if (other->who != lately->node && other->at >= lately->since &&
            other->owner == failure->who)
            return false;
    }
    return true;
}

struct node_evidence node_evidence_weigh(const struct tracker *tracker, uint32_t node,
                                         uint32_t fault, const struct job_ends *failures,
                                         const struct job_end *last)
{
    struct job_ends successes = {0};
    struct lately lately = {node,
                            .since = last->at - tracker->thresholds->node_window_ms / SECOND_MS};
    struct work work = {0};
    struct node_evidence best = {.failures = last};
    struct node_evidence sum = {0};
    int64_t enough_owners = tracker->thresholds->node_owners;

    /* No mistake of an owner's breaks a GPU. */
    if (fault == node_gpu_fault(node) && enough_owners > 2)
        enough_owners--;
    if (!fault) {
        successes = history_ends(tracker, HISTORY_SUCCESSES, node, 0);
        look_around(tracker, &successes, last, &lately);
    }
    for (size_t i = (size_t)(last - failures->items) + 1; i-- > 0 && best.score < SUSPECT_SCORE;) {
        const struct job_end *failure = &failures->items[i];
        int completed = count_since(&successes, (int64_t)failure->at + 1, node);
        bool is_new_owner = true;
        bool is_new_work = true;
        bool is_sudden = is_sudden_in(&lately, failure);
        bool needs_proof = fault && failure->needs_proof;

        if (completed == SUCCESSES_KEPT ||
            (failure < last && failure[1].at - failure->at > NODE_MEMORY_SECONDS))
            break;
        for (const struct job_end *later = failure + 1; later <= last; later++) {
            is_new_owner &= later->who != failure->who ||
                            (is_sudden && later->early_error != failure->early_error);
            is_new_work &= later->work != failure->work;
        }
        if (failure == last || failure->work != failure[1].work)
            work = history_work(tracker, failure->work);
        if (needs_proof && has_completed_since(&work, node, failure->at))
            break;

        struct elsewhere elsewhere = node_work_elsewhere(&work, node);
        double weight = -log(chance_of(elsewhere, is_new_owner));

        /* These failures are so rare on a healthy node that a few owners are enough. */
        bool is_rare = is_sudden || (fault && (!needs_proof || failure->at >= lately.since));

        if (is_rare && is_new_owner && elsewhere.failing <= 0.5) {
            weight = MAX(weight, SUSPECT_SCORE / (double)enough_owners + ROUNDING);
            sum.sudden_owners += is_sudden;
        }
        sum.score += weight - SUCCESS_WEIGHT * (completed - sum.completed);
        sum.failures = failure;
        sum.failed++;
        sum.completed = completed;
        sum.owners += is_new_owner;
        if (is_new_work) {
            sum.completed_elsewhere += elsewhere.completed;
            sum.ends_elsewhere += elsewhere.ends;
        }
        sum.most_completed_elsewhere = MAX(sum.most_completed_elsewhere, elsewhere.completed);
        if (sum.score > best.score && (!needs_proof || sum.completed_elsewhere > 0))
            best = sum;
    }
    return best;
}
