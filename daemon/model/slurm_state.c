#include "model/slurm_state.h"

#include "common/string_list.h"
#include "common/text.h"

static const struct {
    const char *name;
    const char *heading;
    enum tone tone;
} kinds[] = {
    [EVENT_FAILED] = {"failed", "FAILED", TONE_BAD},
    [EVENT_CANCELLED] = {"cancelled", "CANCELLED", TONE_WARNING},
    [EVENT_TIMEOUT] = {"timeout", "TIMEOUT", TONE_BAD},
    [EVENT_OUT_OF_MEMORY] = {"out_of_memory", "OUT OF MEMORY", TONE_BAD},
    [EVENT_NODE_FAIL] = {"node_fail", "NODE FAILURE", TONE_BAD},
    [EVENT_PREEMPTED] = {"preempted", "PREEMPTED", TONE_WARNING},
    [EVENT_BOOT_FAIL] = {"boot_fail", "BOOT FAILURE", TONE_BAD},
    [EVENT_DEADLINE] = {"deadline", "DEADLINE", TONE_BAD},
    [EVENT_STARTED] = {"started", "STARTED", TONE_NEUTRAL},
    [EVENT_COMPLETED] = {"completed", "COMPLETED", TONE_GOOD},
    [EVENT_REQUEUED] = {"requeued", "REQUEUED", TONE_WARNING},
    [EVENT_MEMORY_HIGH] = {"memory_high", "MEMORY HIGH", TONE_WARNING},
    [EVENT_TIME_HIGH] = {"time_high", "TIME RUNNING OUT", TONE_WARNING},
    [EVENT_STUCK] = {"stuck", "STUCK", TONE_WARNING},
    [EVENT_VANISHED] = {"vanished", "VANISHED", TONE_WARNING},
    [EVENT_NODE_SUSPECT] = {"node_suspect", "NODE SUSPECT", TONE_WARNING},
    [EVENT_WATCH_STALE] = {"watch_stale", "WATCH STALE", TONE_BAD},
    [EVENT_WATCH_UNREADABLE] = {"watch_unreadable", "WATCH UNREADABLE", TONE_BAD},
    [EVENT_DESTINATION_BLOCKED] = {"destination_blocked", "DESTINATION BLOCKED", TONE_BAD},
    [EVENT_RECOVERED] = {"recovered", "RECOVERED", TONE_GOOD},
    [EVENT_REPORT] = {"report", "REPORT", TONE_NEUTRAL},
    [EVENT_TEST] = {"test", "TEST", TONE_NEUTRAL},
};
_Static_assert(ARRAY_SIZE(kinds) == EVENT_KIND_COUNT, "the last kind has no row");

static const struct {
    const char *name;
    int64_t set;
} groups[] = {
    {"failures", EVENTS_FAILURES}, {"progress", EVENTS_PROGRESS}, {"warnings", EVENTS_WARNINGS},
    {"health", EVENTS_HEALTH},     {"all", EVENTS_ALL},
};

static const struct slurm_state states[] = {
    {.name = "RUNNING", .class = STATE_RUNNING},
    {.name = "PENDING", .class = STATE_WAITING},
    {.name = "SUSPENDED", .class = STATE_SUSPENDED},
    {"COMPLETED", STATE_ENDED, EVENT_COMPLETED},
    {"FAILED", STATE_ENDED, EVENT_FAILED},
    {"CANCELLED", STATE_ENDED, EVENT_CANCELLED},
    {"TIMEOUT", STATE_ENDED, EVENT_TIMEOUT},
    {"OUT_OF_MEMORY", STATE_ENDED, EVENT_OUT_OF_MEMORY},
    {"NODE_FAIL", STATE_ENDED, EVENT_NODE_FAIL},
    {"PREEMPTED", STATE_ENDED, EVENT_PREEMPTED},
    {"BOOT_FAIL", STATE_ENDED, EVENT_BOOT_FAIL},
    {"DEADLINE", STATE_ENDED, EVENT_DEADLINE},
    {.name = "REQUEUE_HOLD", .class = STATE_HELD_FLAG},
    {.name = "SPECIAL_EXIT", .class = STATE_HELD_FLAG},
    {.name = "COMPLETING", .class = STATE_FLAG},
    {.name = "CONFIGURING", .class = STATE_FLAG},
    {.name = "EXPEDITING", .class = STATE_FLAG},
    {.name = "REQUEUED", .class = STATE_FLAG},
    {.name = "REQUEUED_CRON", .class = STATE_FLAG},
    {.name = "REQUEUE_FED", .class = STATE_FLAG},
    {.name = "RESIZING", .class = STATE_FLAG},
    {.name = "RESV_DEL_HOLD", .class = STATE_FLAG},
    {.name = "REVOKED", .class = STATE_FLAG},
    {.name = "SIGNALING", .class = STATE_FLAG},
    {.name = "STAGE_OUT", .class = STATE_FLAG},
    {.name = "STOPPED", .class = STATE_FLAG},
};

bool event_kind_in(enum event_kind kind, int64_t set)
{
    return (EVENT_BIT(kind) & set) != 0;
}

const char *event_kind_name(enum event_kind kind)
{
    return kinds[kind].name;
}

const char *event_kind_heading(enum event_kind kind)
{
    return kinds[kind].heading;
}

enum tone event_kind_tone(enum event_kind kind)
{
    return kinds[kind].tone;
}

static int add_to_set(const char *word, int64_t *set, struct error *err)
{
    struct nearest nearest = {.word = word};

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        if (strcasecmp(word, groups[i].name) == 0) {
            *set |= groups[i].set;
            return 0;
        }
        nearest_offer(&nearest, groups[i].name);
    }
    for (enum event_kind kind = 0; event_kind_in(kind, EVENTS_ALL); kind++) {
        if (strcasecmp(word, kinds[kind].name) == 0) {
            *set |= EVENT_BIT(kind);
            return 0;
        }
        nearest_offer(&nearest, kinds[kind].name);
    }
    if (nearest.best)
        return error_set(err, "unknown event \"%.32s\"; did you mean \"%s\"?", word, nearest.best);
    return error_set(err,
                     "unknown event \"%.32s\"; the groups are failures, progress, warnings, "
                     "health and all",
                     word);
}

int event_set_parse(const char *list, int64_t *set, struct error *err)
{
    struct strings words = {0};
    int64_t parsed = 0;
    int result = 0;

    strings_add_split(&words, list);
    if (words.count == 0)
        result = error_set(err, "the list of events is empty");
    for (size_t i = 0; i < words.count && result == 0; i++)
        result = add_to_set(words.items[i], &parsed, err);
    strings_free(&words);
    if (result == 0)
        *set = parsed;
    return result;
}

const struct slurm_state *slurm_state_find(const char *name)
{
    static const struct slurm_state unknown = {.name = "?", .class = STATE_UNKNOWN};

    for (size_t i = 0; name && i < ARRAY_SIZE(states); i++)
        if (strcmp(name, states[i].name) == 0)
            return &states[i];
    return &unknown;
}
