#include "common/capture/keys.h"

const struct key_row keys[KEY_COUNT] = {
#define READ(type, member, format, key, spelling, line, place, ...) [key] = {spelling, line, place},
#define DERIVED(...)
#include "common/model/fields.def"
    [KEY_PRIORITY] = {"Priority", KEY_PRIORITY, PLACE_STATE},
    [KEY_REQUEUE] = {"Requeue", KEY_REQUEUE, PLACE_STATE},
    [KEY_RUN_TIME] = {"RunTime", KEY_RUN_TIME, PLACE_STATE},
    [KEY_LAST_SCHED_EVAL] = {"LastSchedEval", KEY_LAST_SCHED_EVAL, PLACE_RESOURCES},
    [KEY_NUM_CPUS] = {"NumCPUs", KEY_NUM_NODES, PLACE_RESOURCES},
    [KEY_ELIGIBLE_TIME] = {"EligibleTime", KEY_SUBMIT_TIME, PLACE_STATE},
    [KEY_BATCH_HOST] = {"BatchHost", KEY_BATCH_HOST, PLACE_RESOURCES},
    [KEY_REQ_TRES] = {"ReqTRES", KEY_REQ_TRES, PLACE_RESOURCES},
    [KEY_ALLOC_TRES] = {"AllocTRES", KEY_ALLOC_TRES, PLACE_RESOURCES},
    [KEY_JOB_GRES] = {"JOB_GRES", KEY_JOB_GRES, PLACE_RESOURCES},
    [KEY_NODES] = {"Nodes", KEY_NODES, PLACE_RESOURCES},
    [KEY_MIN_CPUS_NODE] = {"MinCPUsNode", KEY_MIN_CPUS_NODE, PLACE_RESOURCES},
    [KEY_GRES] = {"Gres", KEY_GRES, PLACE_RESOURCES},

    [KEY_OTHER_TEXT] = {"AdminComment", KEY_OTHER_TEXT, PLACE_OTHER_TEXT},
    [KEY_EXTRA] = {"Extra", KEY_EXTRA, PLACE_EXTRA},

    [KEY_TRES_PER_JOB] = {"TresPerJob", KEY_TRES_PER_JOB, PLACE_AFTER_TEXT},
    [KEY_TRES_PER_NODE] = {"TresPerNode", KEY_TRES_PER_NODE, PLACE_AFTER_TEXT},
    [KEY_TRES_PER_TASK] = {"TresPerTask", KEY_TRES_PER_TASK, PLACE_AFTER_TEXT},
    [KEY_MAIL_USER] = {"MailUser", KEY_MAIL_USER, PLACE_AFTER_TEXT},
};

struct spelling {
    const char *text;
    enum key key;
    size_t length;
};

/* Those of older versions, and more keys that are only stepped over. */
static const struct spelling other_spellings[] = {
    {"PackJobId", .key = KEY_HET_JOB_ID},
    {"PackJobOffset", .key = KEY_HET_OFFSET},
    {"Name", .key = KEY_NAME},
    {"TRES", .key = KEY_ALLOC_TRES},
    {"SystemComment", .key = KEY_OTHER_TEXT},
    {"BurstBuffer", .key = KEY_OTHER_TEXT},
    {"BurstBufferState", .key = KEY_OTHER_TEXT},
    {"Container", .key = KEY_OTHER_TEXT},
};

enum {
    SLOTS = 256
};
_Static_assert(KEY_COUNT + ARRAY_SIZE(other_spellings) < SLOTS / 2, "the table needs free slots");

/* A hash table. A clash takes the next free slot, so of two equal spellings the field's wins. */
static struct spelling slots[SLOTS];

static size_t first_slot(const char *text, size_t length)
{
    return (length * 37 + (size_t)(unsigned char)text[0] * 5 + (unsigned char)text[length / 2]) %
           SLOTS;
}

static void add_spelling(const char *text, enum key key)
{
    size_t slot = first_slot(text, strlen(text));

    while (slots[slot].text)
        slot = (slot + 1) % SLOTS;
    slots[slot] = (struct spelling){text, key, strlen(text)};
}

/* Before main, so that threads only ever read it. */
__attribute__((constructor)) static void fill_slots(void)
{
    for (enum key key = KEY_UNKNOWN + 1; key < KEY_COUNT; key++)
        add_spelling(keys[key].spelling, key);
    for (size_t i = 0; i < ARRAY_SIZE(other_spellings); i++)
        add_spelling(other_spellings[i].text, other_spellings[i].key);
}

enum key key_read(struct span text, const char **value)
{
    const char *at = text.start;

    while (at < text.end && (*at > '=' || (*at != '=' && !is_space(*at))))
        at++;
    *value = at < text.end && *at == '=' ? at + 1 : NULL;
    if (!*value)
        return KEY_UNKNOWN;

    size_t length = (size_t)(at - text.start);
    for (size_t slot = first_slot(text.start, length); slots[slot].text; slot = (slot + 1) % SLOTS)
        if (slots[slot].length == length && memcmp(slots[slot].text, text.start, length) == 0)
            return slots[slot].key;
    return KEY_UNKNOWN;
}
