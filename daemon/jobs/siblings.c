#include "daemon/jobs/siblings.h"

#include <stdio.h>
#include <string.h>

#include "common/base/hash.h"

/* The tally holds the totals, and the name of the worst node: successes elsewhere can come long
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
static void set_worst(struct tally *work, const char *name)
{
    memset(work->numbers + WORST_NAME, 0, NAME_NUMBERS * sizeof(int64_t));
    for (size_t i = 0; name[i] && i < (size_t)8 * NAME_NUMBERS; i++)
        work->numbers[WORST_NAME + i / 8] |= (int64_t)(name[i] & 0x7F) << (i % 8 * 8);
}

static struct label worst_of(const struct tally *work)
{
    struct label name = {""};

    for (size_t i = 0; work->count >= FIRST_NODE && i < (size_t)8 * NAME_NUMBERS; i++)
        name.text[i] = (char)(work->numbers[WORST_NAME + i / 8] >> (i % 8 * 8) & 0x7F);
    return name;
}

/* Past the last if the node has none. */
static size_t slot_of(const struct tally *work, const char *node)
{
    int64_t hash = hash_text(node);
    size_t slot = FIRST_NODE;

    while (slot < work->count && work->numbers[slot + NODE] != hash)
        slot += PER_NODE;
    return slot;
}

void siblings_split(const struct tally *work, const char *node, struct outcome_counts *here,
                    struct outcome_counts *elsewhere)
{
    size_t slot = slot_of(work, node);

    *here = slot < work->count ? (struct outcome_counts){work->numbers[slot + FAILED],
                                                         work->numbers[slot + COMPLETED]}
                               : (struct outcome_counts){0};
    *elsewhere = (struct outcome_counts){work->numbers[ALL_FAILED] - here->failed,
                                         work->numbers[ALL_COMPLETED] - here->completed};
}

static size_t least_failed_slot(const struct tally *work)
{
    size_t least = FIRST_NODE;

    for (size_t slot = FIRST_NODE; slot < work->count; slot += PER_NODE)
        least = work->numbers[slot + FAILED] < work->numbers[least + FAILED] ? slot : least;
    return least;
}

void siblings_add(struct tally *work, const char *node, bool failed)
{
    struct outcome_counts worst;
    struct outcome_counts elsewhere;

    if (work->count < FIRST_NODE)
        *work = (struct tally){.count = FIRST_NODE};
    work->numbers[failed ? ALL_FAILED : ALL_COMPLETED]++;

    size_t slot = slot_of(work, node);

    if (slot == work->count) {
        if (slot + PER_NODE <= TALLY_NUMBERS)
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

struct label siblings_blame(const struct tally *work)
{
    struct label node = worst_of(work);
    struct outcome_counts here;
    struct outcome_counts elsewhere;
    double chance = 1;

    siblings_split(work, node.text, &here, &elsewhere);
    if (here.failed < ENOUGH_FAILURES || here.completed > here.failed / 5 ||
        elsewhere.failed > elsewhere.completed / 10)
        return (struct label){""};

    /* That of drawing only failures for this node, from all the ends. */
    int64_t failed = here.failed + elsewhere.failed;
    int64_t all = failed + here.completed + elsewhere.completed;

    for (int64_t i = 0; i < here.failed - here.completed && chance > BEYOND_CHANCE; i++)
        chance *= (double)(failed - i) / (double)(all - i);
    return chance <= BEYOND_CHANCE ? node : (struct label){""};
}
