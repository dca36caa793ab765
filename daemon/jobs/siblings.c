#include "daemon/jobs/siblings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/hash.h"

/* An outcome is one number: the time, who, the work, and whether it failed. */
enum {
    WORK_BITS = 13,
    WHO_BITS = 16,
    TIME_BITS = 33,
    MOST_OF_ONE_OWNER = 4, /* one person's mistakes are not independent */
};

#define BAD_NODE_FAILS 0.85 /* the share of its jobs */
#define STRONG_ODDS 150000.0

static int64_t low_bits(int64_t number, int bits)
{
    return number & ((INT64_C(1) << bits) - 1);
}

static struct outcome unpack(int64_t number)
{
    return (struct outcome){number >> (1 + WORK_BITS + WHO_BITS),
                            low_bits(number >> (1 + WORK_BITS), WHO_BITS),
                            low_bits(number >> 1, WORK_BITS), number & 1};
}

/* In the order of time, since files are not read in it. */
void outcomes_add(struct detector_state *list, struct outcome outcome)
{
    int64_t number = low_bits(outcome.ended_at, TIME_BITS);

    number = number << WHO_BITS | low_bits(outcome.who, WHO_BITS);
    number = number << WORK_BITS | low_bits(outcome.work, WORK_BITS);
    number = number << 1 | outcome.failed;
    if (list->count == DETECTOR_NUMBERS)
        memmove(list->numbers, list->numbers + 1, --list->count * sizeof(int64_t));

    size_t place = list->count++;

    for (; place > 0 && unpack(list->numbers[place - 1]).ended_at > outcome.ended_at; place--)
        list->numbers[place] = list->numbers[place - 1];
    list->numbers[place] = number;
}

void outcomes_split(const struct detector_state *cluster, int64_t node, int64_t moment,
                    int64_t window, struct outcome_counts *here, struct outcome_counts *elsewhere)
{
    *here = *elsewhere = (struct outcome_counts){0};
    for (size_t i = 0; i < cluster->count; i++) {
        struct outcome outcome = unpack(cluster->numbers[i]);
        struct outcome_counts *counts = outcome.who == low_bits(node, WHO_BITS) ? here : elsewhere;

        if (llabs(outcome.ended_at - moment) > window)
            continue;
        counts->failed += outcome.failed;
        counts->completed += !outcome.failed;
    }
}

/* Walks back from the newest, multiplying the odds that the node is bad rather than healthy. */
struct node_evidence outcomes_weigh(const struct detector_state *node, int64_t moment, double usual)
{
    struct node_evidence best = {0};
    struct node_evidence so_far = {0};
    double best_odds = 0;
    double odds = 1;

    for (size_t i = node->count; i-- > 0;) {
        struct outcome outcome = unpack(node->numbers[i]);
        int64_t of_owner = 0;
        bool same_work = false;

        so_far.has_successes |= !outcome.failed && llabs(outcome.ended_at - moment) <= DAY;
        for (size_t later = i + 1; later < node->count; later++) {
            struct outcome other = unpack(node->numbers[later]);

            of_owner += other.failed && other.who == outcome.who;
            same_work |= other.failed == outcome.failed && other.who == outcome.who &&
                         other.work == outcome.work;
        }
        so_far.counts.failed += outcome.failed;
        so_far.counts.completed += !outcome.failed;
        so_far.owners += outcome.failed && of_owner == 0;
        if (!outcome.failed)
            odds *= (1 - BAD_NODE_FAILS) / (1 - MIN(usual, BAD_NODE_FAILS));
        else if (!same_work && of_owner < MOST_OF_ONE_OWNER)
            odds *= BAD_NODE_FAILS / MIN(usual, BAD_NODE_FAILS);
        if (odds > best_odds) {
            best_odds = odds;
            best = so_far;
        }
    }
    best.is_strong = best_odds >= STRONG_ODDS;
    best.has_successes = so_far.has_successes;
    return best;
}

/* A work's state has the totals, and the name of the worst node: successes elsewhere can come long
 * after its failures. Then come the nodes, as far as they fit; one that has failures has priority.
 */
enum {
    ALL_FAILED,
    ALL_COMPLETED,
    WORST_NAME,
    NAME_NUMBERS = 8,
    FIRST_NODE = WORST_NAME + NAME_NUMBERS,
    NODE = 0,
    FAILED = 1,
    COMPLETED = 2,
    PER_NODE = 3,
    ENOUGH_FAILURES = 5,
};

#define BEYOND_CHANCE 1e-4

/* Eight letters to a number, by arithmetic, because the numbers are stored. */
static void set_worst(struct detector_state *work, const char *name)
{
    memset(work->numbers + WORST_NAME, 0, NAME_NUMBERS * sizeof(int64_t));
    for (size_t i = 0; name[i] && i < (size_t)8 * NAME_NUMBERS; i++)
        work->numbers[WORST_NAME + i / 8] |= (int64_t)(name[i] & 0x7F) << (i % 8 * 8);
}

static struct label worst_of(const struct detector_state *work)
{
    struct label name = {""};

    for (size_t i = 0; work->count >= FIRST_NODE && i < (size_t)8 * NAME_NUMBERS; i++)
        name.text[i] = (char)(work->numbers[WORST_NAME + i / 8] >> (i % 8 * 8) & 0x7F);
    return name;
}

/* The node's slot; past the last slot if it has none. */
static size_t slot_of(const struct detector_state *work, const char *node)
{
    int64_t hash = hash_text(node);
    size_t slot = FIRST_NODE;

    while (slot < work->count && work->numbers[slot + NODE] != hash)
        slot += PER_NODE;
    return slot;
}

void siblings_split(const struct detector_state *work, const char *node,
                    struct outcome_counts *here, struct outcome_counts *elsewhere)
{
    size_t slot = slot_of(work, node);

    *here = (struct outcome_counts){0};
    if (slot < work->count)
        *here =
            (struct outcome_counts){work->numbers[slot + FAILED], work->numbers[slot + COMPLETED]};
    *elsewhere = (struct outcome_counts){work->numbers[ALL_FAILED] - here->failed,
                                         work->numbers[ALL_COMPLETED] - here->completed};
}

static size_t least_failed_slot(const struct detector_state *work)
{
    size_t least = FIRST_NODE;

    for (size_t slot = FIRST_NODE; slot < work->count; slot += PER_NODE)
        if (work->numbers[slot + FAILED] < work->numbers[least + FAILED])
            least = slot;
    return least;
}

void siblings_add(struct detector_state *work, const char *node, bool failed)
{
    struct outcome_counts worst;
    struct outcome_counts elsewhere;

    if (work->count < FIRST_NODE)
        *work = (struct detector_state){.count = FIRST_NODE};
    work->numbers[failed ? ALL_FAILED : ALL_COMPLETED]++;

    size_t slot = slot_of(work, node);

    if (slot == work->count) {
        if (slot + PER_NODE <= DETECTOR_NUMBERS)
            work->count += PER_NODE;
        else if (failed)
            slot = least_failed_slot(work);
        else
            return;
        work->numbers[slot + NODE] = hash_text(node);
        work->numbers[slot + FAILED] = work->numbers[slot + COMPLETED] = 0;
    }
    work->numbers[slot + (failed ? FAILED : COMPLETED)]++;
    siblings_split(work, worst_of(work).text, &worst, &elsewhere);
    if (work->numbers[slot + FAILED] > worst.failed)
        set_worst(work, node);
}

struct label siblings_blame(const struct detector_state *work)
{
    struct label node = worst_of(work);
    struct outcome_counts here;
    struct outcome_counts elsewhere;
    double chance = 1;

    siblings_split(work, node.text, &here, &elsewhere);
    if (here.failed < ENOUGH_FAILURES || here.completed > here.failed / 5 ||
        elsewhere.completed == 0 || elsewhere.failed > elsewhere.completed / 10)
        return (struct label){""};

    /* The chance of drawing only failures for this node, from all the ends. */
    int64_t failed = here.failed + elsewhere.failed;
    int64_t all = failed + here.completed + elsewhere.completed;

    for (int64_t i = 0; i < here.failed - here.completed && chance > BEYOND_CHANCE; i++)
        chance *= (double)(failed - i) / (double)(all - i);
    return chance <= BEYOND_CHANCE ? node : (struct label){""};
}
