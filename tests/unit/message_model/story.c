#include "unit/message_model/story.h"

const char *const kind_names[] = {
    [KIND_STARTED] = "started",
    [KIND_COMPLETED] = "completed",
    [KIND_FAILED] = "failed",
    [KIND_TIMEOUT] = "timeout",
    [KIND_OUT_OF_MEMORY] = "out_of_memory",
    [KIND_NODE_FAIL] = "node_fail",
    [KIND_CANCELLED] = "cancelled",
    [KIND_REQUEUED] = "requeued",
    [KIND_STUCK] = "stuck",
    [KIND_TIME_HIGH] = "time_high",
    [KIND_WITH_ERRORS] = "completed_with_errors",
    [KIND_ARRAY_FINISHED] = "array_finished",
    [KIND_NODE_DOWN] = "node_down",
    [KIND_NODE_DRAINED] = "node_drained",
    [KIND_NODE_BACK] = "node_back",
    [KIND_WAITING] = "waiting",
};
const char *const place_names[] = {"team", "chat", "mail", "post", "hook"};
const char *const owner_names[] = {"alice", "bob",  "carol", "dave", "erin", "femi", "gita",
                                   "hugo",  "ines", "jun",   "kofi", "lena", "mo",   "nia"};
const char *const partition_names[] = {"batch", "gpu"};
const char *const step_names[] = {"trim", "align", "count"};

/* SplitMix64, so that a seed draws the same story with every C library. */
int draw_between(struct story *story, int lowest, int highest)
{
    uint64_t bits = story->random += 0x9E3779B97F4A7C15U;

    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return lowest + (int)((bits ^ (bits >> 31)) % (uint64_t)(highest - lowest + 1));
}

bool draw_chance(struct story *story, int percent)
{
    return draw_between(story, 1, 100) <= percent;
}

/* Half of the moments are near one of three, so that things happen together. */
int64_t draw_moment(struct story *story)
{
    if (draw_chance(story, 50))
        return story->start + draw_between(story, 1, STORY_SECONDS);

    int64_t busy = story->start + draw_between(story, 1, 3) * (STORY_SECONDS / 4);

    return busy + draw_between(story, 0, 40);
}

int draw_owner(struct story *story)
{
    return draw_between(story, 0, draw_chance(story, 90) ? 2 : OWNER_COUNT - 1);
}

void *story_allocate(struct story *story, size_t size)
{
    void *memory = xcalloc(1, size);

    strings_take(&story->memory, memory);
    return memory;
}

/* Actions of the same second keep the order in which they were added. */
void story_add_action(struct story *story, struct action action)
{
    size_t i = story->action_count;

    story->actions = array_grow(story->actions, story->action_count++, sizeof(action));
    for (; i > 0 && story->actions[i - 1].at > action.at; i--)
        story->actions[i] = story->actions[i - 1];
    story->actions[i] = action;
}

void story_add_command(struct story *story, int64_t at, int owner, const char *command,
                       const char *operand, const char *flags)
{
    const char *operands = operand ? story_printf(story, "\"%s\"", operand) : "";
    const char *request =
        story_printf(story, "{\"command\": \"%s\", \"operands\": [%s], \"flags\": {%s}}", command,
                     operands, flags);
    const char *login = owner == NOBODY ? "root" : owner_names[owner];

    story_add_action(story, (struct action){at, ACTION_COMMAND, login, request});
}

static int compare_facts(const void *first_item, const void *second_item)
{
    const struct fact *first = *(struct fact *const *)first_item;
    const struct fact *second = *(struct fact *const *)second_item;

    if (first->at != second->at)
        return first->at < second->at ? -1 : 1;
    return first->index < second->index ? -1 : 1;
}

struct story *story_draw(int seed)
{
    const int64_t midnight = 1799971200;
    struct story *story = xcalloc(1, sizeof(*story));

    story->random = (uint64_t)seed;
    story->start = midnight + draw_between(story, 0, 23) * HOUR;
    story->has_storm = seed % 100 == 0;
    draw_site(story);
    draw_work(story);
    qsort(story->facts, story->fact_count, sizeof(*story->facts), compare_facts);
    for (size_t i = 0; i < story->fact_count; i++)
        story->facts[i]->index = i;
    return story;
}

void story_destroy(struct story *story)
{
    free(story->facts);
    free(story->actions);
    map_free(&story->subjects);
    strings_free(&story->memory);
    free(story);
}

struct subject *story_find(const struct story *story, const char *label)
{
    struct subject **found = map_find(&story->subjects, span_of(label));

    return found ? *found : NULL;
}

const struct edition *story_edition(const struct story *story, int64_t at)
{
    const struct edition *edition = &story->editions[story->edition_count - 1];

    while (edition->from > at)
        edition--;
    return edition;
}
