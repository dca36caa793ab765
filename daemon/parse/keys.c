#include "parse/keys.h"

#define NAME(text) text, sizeof(text) - 1

/* A key has a row for each spelling that Slurm has used. */
static const struct {
    const char *text;
    size_t length;
    enum key key;
} names[] = {
    {NAME("JobId"), KEY_JOB_ID},
    {NAME("ArrayJobId"), KEY_ARRAY_JOB_ID},
    {NAME("ArrayTaskId"), KEY_ARRAY_TASK_ID},
    {NAME("HetJobId"), KEY_HET_JOB_ID},
    {NAME("PackJobId"), KEY_HET_JOB_ID},
    {NAME("HetJobOffset"), KEY_HET_OFFSET},
    {NAME("PackJobOffset"), KEY_HET_OFFSET},
    {NAME("JobName"), KEY_NAME},
    {NAME("Name"), KEY_NAME},
    {NAME("UserId"), KEY_USER},
    {NAME("Priority"), KEY_PRIORITY},
    {NAME("Account"), KEY_ACCOUNT},
    {NAME("QOS"), KEY_QOS},
    {NAME("JobState"), KEY_STATE},
    {NAME("Reason"), KEY_REASON},
    {NAME("FailedNode"), KEY_FAILED_NODE},
    {NAME("Dependency"), KEY_DEPENDENCY},
    {NAME("Requeue"), KEY_REQUEUE},
    {NAME("Restarts"), KEY_RESTARTS},
    {NAME("BatchFlag"), KEY_BATCH_FLAG},
    {NAME("ExitCode"), KEY_EXIT_CODE},
    {NAME("DerivedExitCode"), KEY_DERIVED_EXIT_CODE},
    {NAME("RunTime"), KEY_RUN_TIME},
    {NAME("TimeLimit"), KEY_TIME_LIMIT},
    {NAME("SubmitTime"), KEY_SUBMIT_TIME},
    {NAME("StartTime"), KEY_START_TIME},
    {NAME("EndTime"), KEY_END_TIME},
    {NAME("CronJob"), KEY_CRON_JOB},
    {NAME("LastSchedEval"), KEY_LAST_SCHED_EVAL},
    {NAME("Partition"), KEY_PARTITION},
    {NAME("NodeList"), KEY_NODE_LIST},
    {NAME("NumNodes"), KEY_NUM_NODES},
    {NAME("NumCPUs"), KEY_NUM_CPUS},
    {NAME("NumTasks"), KEY_NUM_TASKS},
    {NAME("ReqTRES"), KEY_REQ_TRES},
    {NAME("AllocTRES"), KEY_ALLOC_TRES},
    {NAME("TRES"), KEY_ALLOC_TRES},
    {NAME("JOB_GRES"), KEY_JOB_GRES},
    {NAME("Nodes"), KEY_NODES},
    {NAME("MinCPUsNode"), KEY_MIN_CPUS_NODE},
    {NAME("Gres"), KEY_GRES},
    {NAME("Command"), KEY_COMMAND},
    {NAME("SubmitLine"), KEY_SUBMIT_LINE},
    {NAME("WorkDir"), KEY_WORK_DIR},
    {NAME("AdminComment"), KEY_OTHER_TEXT},
    {NAME("SystemComment"), KEY_OTHER_TEXT},
    {NAME("BurstBuffer"), KEY_OTHER_TEXT},
    {NAME("BurstBufferState"), KEY_OTHER_TEXT},
    {NAME("Container"), KEY_OTHER_TEXT},
    {NAME("Comment"), KEY_COMMENT},
    {NAME("Extra"), KEY_EXTRA},
    {NAME("StdErr"), KEY_STD_ERR},
    {NAME("StdIn"), KEY_STD_IN},
    {NAME("StdOut"), KEY_STD_OUT},
    {NAME("TresPerJob"), KEY_TRES_PER_JOB},
    {NAME("TresPerNode"), KEY_TRES_PER_NODE},
    {NAME("TresPerTask"), KEY_TRES_PER_TASK},
    {NAME("MailUser"), KEY_MAIL_USER},
    {NAME("MailType"), KEY_MAIL_TYPE},
};

/* Keys that are not here open their own line. */
static const enum key lines[KEY_COUNT] = {
    [KEY_ACCOUNT] = KEY_PRIORITY,    [KEY_QOS] = KEY_PRIORITY,
    [KEY_REASON] = KEY_STATE,        [KEY_FAILED_NODE] = KEY_STATE,
    [KEY_DEPENDENCY] = KEY_STATE,    [KEY_RESTARTS] = KEY_REQUEUE,
    [KEY_BATCH_FLAG] = KEY_REQUEUE,  [KEY_EXIT_CODE] = KEY_REQUEUE,
    [KEY_TIME_LIMIT] = KEY_RUN_TIME, [KEY_END_TIME] = KEY_START_TIME,
    [KEY_NUM_CPUS] = KEY_NUM_NODES,  [KEY_NUM_TASKS] = KEY_NUM_NODES,
    [KEY_MAIL_TYPE] = KEY_MAIL_USER,
};

enum {
    SLOTS = 256
};

/* A hash table of `names`: one more than a row's index, or 0. A clash takes the next free slot. */
static unsigned char slots[SLOTS];

static size_t first_slot(const char *text, size_t length)
{
    return (length * 37 + (size_t)(unsigned char)text[0] * 5 + (unsigned char)text[length / 2]) %
           SLOTS;
}

/* Before main, so that threads only ever read it. */
__attribute__((constructor)) static void fill_slots(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        size_t slot = first_slot(names[i].text, names[i].length);

        while (slots[slot])
            slot = (slot + 1) % SLOTS;
        slots[slot] = (unsigned char)(i + 1);
    }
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
    for (size_t slot = first_slot(text.start, length); slots[slot]; slot = (slot + 1) % SLOTS) {
        size_t row = slots[slot] - 1U;

        if (names[row].length == length && memcmp(names[row].text, text.start, length) == 0)
            return names[row].key;
    }
    return KEY_UNKNOWN;
}

enum key key_line(enum key key)
{
    return lines[key] ? lines[key] : key;
}

bool key_is_free_text(enum key key)
{
    return key >= KEY_COMMAND && key <= KEY_STD_OUT;
}
