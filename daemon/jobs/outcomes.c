#include "daemon/jobs/outcomes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/units.h"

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
void outcomes_add(struct tally *list, struct outcome outcome)
{
    int64_t number = low_bits(outcome.ended_at, TIME_BITS);

    number = number << WHO_BITS | low_bits(outcome.who, WHO_BITS);
    number = number << WORK_BITS | low_bits(outcome.work, WORK_BITS);
    number = number << 1 | outcome.failed;
    if (list->count == TALLY_NUMBERS)
        memmove(list->numbers, list->numbers + 1, --list->count * sizeof(int64_t));

    size_t place = list->count++;

    for (; place > 0 && unpack(list->numbers[place - 1]).ended_at > outcome.ended_at; place--)
        list->numbers[place] = list->numbers[place - 1];
    list->numbers[place] = number;
}

void outcomes_split(const struct tally *cluster, int64_t node, int64_t moment, int64_t window,
                    struct outcome_counts *here, struct outcome_counts *elsewhere)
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
struct node_evidence outcomes_weigh(const struct tally *node, int64_t moment, double usual)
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
