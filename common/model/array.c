#include "common/model/array.h"

#include <inttypes.h>

#include "common/base/json.h"
#include "common/base/struct_fields.h"
#include "common/base/text.h"

enum {
    LARGEST_TASK = 4000000, /* that Slurm allows */
    ANY_CAUSE = UINT16_MAX,
};

struct task_range {
    int64_t first;
    int64_t last;
    int64_t step;
};

/* Takes the next range off the front. False at the end, and at what is no range. */
static bool task_list_take(struct span *list, struct task_range *range)
{
    range->first = span_take_number(list);
    range->last = span_take_byte(list, '-') ? span_take_number(list) : range->first;
    range->step = span_take_byte(list, ':') ? span_take_number(list) : 1;
    /* Dots follow a number that may have been cut. */
    if (span_starts(*list, "."))
        return false;
    span_take_byte(list, ',');
    return range->first != UNKNOWN && range->last >= range->first && range->last <= UINT32_MAX &&
           range->step > 0;
}

bool task_list_holds(const char *list, int64_t task)
{
    struct span rest = span_of(list);

    for (struct task_range range; task_list_take(&rest, &range);)
        if (task >= range.first && task <= range.last && (task - range.first) % range.step == 0)
            return true;
    return false;
}

int64_t task_list_count(const char *list)
{
    struct span rest = span_of(list);
    int64_t count = 0;

    for (struct task_range range; task_list_take(&rest, &range);)
        count += (range.last - range.first) / range.step + 1;
    return count == 0 || strchr(list, '.') ? UNKNOWN : count;
}

/* Gives the listed tasks `value`, except those whose state is beyond `outweighs`. So a range never
 * overwrites what a task's own record has shown. */
static void set_tasks(struct array_tally *tally, const char *tasks, uint16_t value,
                      enum task_state outweighs)
{
    struct span rest = span_of(tasks);

    tally->is_partial |= task_list_count(tasks) == UNKNOWN;
    for (struct task_range range; task_list_take(&rest, &range);) {
        tally->is_partial |= range.last > LARGEST_TASK;
        range.last = MIN(range.last, LARGEST_TASK);
        if (range.last >= tally->size) {
            int64_t size = MAX(range.last + 1, MIN(2 * tally->size, LARGEST_TASK + 1));

            tally->tasks = xrealloc(tally->tasks, (size_t)size * sizeof(uint16_t));
            memset(tally->tasks + tally->size, 0, (size_t)(size - tally->size) * sizeof(uint16_t));
            tally->size = size;
        }
        for (int64_t task = range.first; task <= range.last; task += range.step)
            if (MIN(tally->tasks[task], TASK_FAILED) <= outweighs)
                tally->tasks[task] = value;
    }
}

void array_tally_add_range(struct array_tally *tally, const char *tasks)
{
    set_tasks(tally, tasks, TASK_UNSEEN, TASK_NONE);
}

static uint16_t number_of_cause(struct array_tally *tally, const struct array_record *record)
{
    struct strings *names = &tally->cause_names;
    bool is_named = record->cause_name && (names->count < MAX_ARRAY_CAUSES - 1 ||
                                           strings_contain(names, record->cause_name));
    const char *name = is_named ? record->cause_name : "other";
    uint16_t number = 0;

    if (strings_add_new(names, name))
        strings_add(&tally->cause_ids, is_named && record->cause_id ? record->cause_id : "");
    while (strcmp(names->items[number], name) != 0)
        number++;
    return number;
}

void array_tally_add(struct array_tally *tally, const struct array_record *record)
{
    bool is_single = span_number(span_of(record->tasks)) != UNKNOWN;
    int value = (int)record->state;

    if (record->state == TASK_FAILED)
        value += number_of_cause(tally, record);
    set_tasks(tally, record->tasks, (uint16_t)value, is_single ? TASK_FAILED : TASK_UNSEEN);
    if (record->had_failed && record->state <= TASK_COMPLETED) {
        if (!tally->retried)
            tally->retried = xcalloc(1, sizeof(*tally->retried));
        array_tally_add_range(tally->retried, record->tasks);
    }
    tally->own_has_ended |= record->is_arrays_own && record->state >= TASK_COMPLETED;
}

void array_tally_free(struct array_tally *tally)
{
    if (tally->retried)
        free(tally->retried->tasks);
    free(tally->retried);
    free(tally->tasks);
    strings_free(&tally->cause_ids);
    strings_free(&tally->cause_names);
    *tally = (struct array_tally){0};
}

static int64_t count_between(const struct array_tally *tally, int lowest, int highest)
{
    int64_t count = 0;

    for (int64_t task = 0; task < tally->size; task++)
        count += tally->tasks[task] >= lowest && tally->tasks[task] <= highest;
    return count;
}

int64_t array_tally_count(const struct array_tally *tally, enum task_state state)
{
    return count_between(tally, state, state == TASK_FAILED ? ANY_CAUSE : (int)state);
}

/* The task that has the array's own id starts last. Where only ends are captured, the others may
 * still run after it has ended, so each task from 1 up to the highest must have shown its end. */
bool array_tally_is_finished(const struct array_tally *tally)
{
    int64_t highest = tally->size - 1;

    if (!tally->own_has_ended || count_between(tally, TASK_WAITING, TASK_ENDING) > 0)
        return false;
    if (tally->was_seen_live)
        return true;
    if (highest < 0)
        return false;
    while (highest > 0 && tally->tasks[highest] == TASK_NONE)
        highest--;

    int64_t ended = count_between(tally, TASK_COMPLETED, ANY_CAUSE);
    bool has_task_0 = tally->tasks[0] != TASK_NONE;

    return ended == highest + has_task_0;
}

static char *list_tasks(const struct array_tally *tally, int lowest, int highest)
{
    struct buffer list = {0};
    int64_t first = UNKNOWN;

    for (int64_t task = 0; task <= tally->size; task++) {
        int value = task < tally->size ? tally->tasks[task] : TASK_NONE;
        bool is_in = value >= lowest && value <= highest;

        if (is_in && first == UNKNOWN) {
            buffer_printf_item(&list, ",", "%" PRId64, first = task);
        } else if (!is_in && first != UNKNOWN) {
            if (task - 1 > first)
                buffer_printf(&list, "-%" PRId64, task - 1);
            first = UNKNOWN;
        }
    }
    return buffer_take(&list);
}

char *array_tally_to_resubmit(const struct array_tally *tally, int64_t throttle)
{
    char *list = list_tasks(tally, TASK_CANCELLED_WAITING, ANY_CAUSE);

    if (*list && throttle > 0)
        text_replace(&list, xasprintf("%s%%%" PRId64, list, throttle));
    return list;
}

static void add_causes(struct array_outcome *outcome, const struct array_tally *tally)
{
    struct strings *texts = &outcome->texts;

    for (int i = 0; i < (int)tally->cause_names.count; i++) {
        int value = TASK_FAILED + i;
        int64_t count = count_between(tally, value, value);

        if (count > 0)
            outcome->causes[outcome->cause_count++] = (struct array_cause){
                .id = strings_take(texts, text_harmless(tally->cause_ids.items[i], SIZE_MAX)),
                .name = strings_take(texts, text_harmless(tally->cause_names.items[i], SIZE_MAX)),
                .count = count,
                .tasks = strings_take(texts, list_tasks(tally, value, value)),
            };
    }
}

struct array_outcome *array_tally_outcome(const struct array_tally *tally, int64_t throttle)
{
    struct array_outcome *outcome = xcalloc(1, sizeof(*outcome));
    struct strings *texts = &outcome->texts;

    outcome->completed = array_tally_count(tally, TASK_COMPLETED);
    outcome->completed_tasks =
        strings_take(texts, list_tasks(tally, TASK_COMPLETED, TASK_COMPLETED));
    outcome->failed = array_tally_count(tally, TASK_FAILED);
    outcome->failed_tasks = strings_take(texts, list_tasks(tally, TASK_FAILED, ANY_CAUSE));
    outcome->cancelled = count_between(tally, TASK_CANCELLED_WAITING, TASK_CANCELLED);
    outcome->cancelled_tasks =
        strings_take(texts, list_tasks(tally, TASK_CANCELLED_WAITING, TASK_CANCELLED));
    outcome->cancelled_waiting = array_tally_count(tally, TASK_CANCELLED_WAITING);
    outcome->unseen = array_tally_count(tally, TASK_UNSEEN);
    outcome->unseen_tasks = strings_take(texts, list_tasks(tally, TASK_UNSEEN, TASK_UNSEEN));
    outcome->retried_tasks = "";
    if (tally->retried)
        outcome->retried_tasks =
            strings_take(texts, list_tasks(tally->retried, TASK_UNSEEN, TASK_UNSEEN));
    outcome->running = count_between(tally, TASK_RUNNING, TASK_ENDING);
    outcome->waiting = array_tally_count(tally, TASK_WAITING);
    outcome->resubmit = strings_take(texts, array_tally_to_resubmit(tally, throttle));
    outcome->total = UNKNOWN;
    if (!tally->is_partial && (array_tally_is_finished(tally) || outcome->waiting > 0))
        outcome->total = count_between(tally, TASK_UNSEEN, ANY_CAUSE);
    add_causes(outcome, tally);
    return outcome;
}

/* Each member of an outcome has the same name in JSON. */
static const struct field members[] = {
    FIELD(struct array_outcome, total, FIELD_NUMBER),
    FIELD(struct array_outcome, completed, FIELD_NUMBER),
    FIELD(struct array_outcome, completed_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, failed, FIELD_NUMBER),
    FIELD(struct array_outcome, failed_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, cancelled, FIELD_NUMBER),
    FIELD(struct array_outcome, cancelled_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, cancelled_waiting, FIELD_NUMBER),
    FIELD(struct array_outcome, unseen, FIELD_NUMBER),
    FIELD(struct array_outcome, unseen_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, retried_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, running, FIELD_NUMBER),
    FIELD(struct array_outcome, waiting, FIELD_NUMBER),
    FIELD(struct array_outcome, resubmit, FIELD_TEXT),
};

static const struct field cause_texts[] = {
    FIELD(struct array_cause, id, FIELD_TEXT),
    FIELD(struct array_cause, name, FIELD_TEXT),
    FIELD(struct array_cause, tasks, FIELD_TEXT),
};

static const struct fields outcome_fields = {"outcome", members, ARRAY_SIZE(members)};
static const struct fields cause_fields = {"cause", cause_texts, ARRAY_SIZE(cause_texts)};

struct array_outcome *array_outcome_copy(const struct array_outcome *outcome)
{
    if (!outcome)
        return NULL;

    struct array_outcome *copy = xcalloc(1, sizeof(*copy));

    *copy = *outcome;
    copy->texts = (struct strings){0};
    strings_take(&copy->texts, fields_own_text(&outcome_fields, copy));
    for (size_t i = 0; i < copy->cause_count; i++)
        strings_take(&copy->texts, fields_own_text(&cause_fields, &copy->causes[i]));
    return copy;
}

void array_outcome_destroy(struct array_outcome *outcome)
{
    if (outcome)
        strings_free(&outcome->texts);
    free(outcome);
}

json_t *array_outcome_to_json(const struct array_outcome *outcome)
{
    json_t *object = json_object();
    json_t *causes = json_array();

    for (const struct field *field = members; field < members + ARRAY_SIZE(members); field++) {
        const void *member = field_in(field, outcome);

        if (field->type == FIELD_NUMBER)
            json_object_set_new(object, field->name, number_to_json(*(const int64_t *)member));
        else
            json_object_set_new(object, field->name, json_string(*(const char *const *)member));
    }
    for (size_t i = 0; i < outcome->cause_count; i++) {
        const struct array_cause *cause = &outcome->causes[i];

        json_array_append_new(causes, json_pack("{so so sI ss}", "cause", line_to_json(cause->id),
                                                "name", line_to_json(cause->name), "count",
                                                (json_int_t)cause->count, "tasks", cause->tasks));
    }
    json_object_set_new(object, "causes", causes);
    return object;
}

static const char *text_or_empty(const json_t *object, const char *name)
{
    const char *text = text_member(object, name);

    return text ? text : "";
}

struct array_outcome *array_outcome_from_json(const json_t *object)
{
    const json_t *causes = json_object_get(object, "causes");
    struct array_outcome outcome = {.cause_count = MIN(json_array_size(causes), MAX_ARRAY_CAUSES)};

    for (const struct field *field = members; field < members + ARRAY_SIZE(members); field++) {
        void *member = field_in(field, &outcome);

        if (field->type == FIELD_NUMBER)
            *(int64_t *)member = number_member(object, field->name);
        else
            *(const char **)member = text_or_empty(object, field->name);
    }
    for (size_t i = 0; i < outcome.cause_count; i++) {
        const json_t *cause = json_array_get(causes, i);

        outcome.causes[i] = (struct array_cause){.id = text_or_empty(cause, "cause"),
                                                 .name = text_or_empty(cause, "name"),
                                                 .count = number_member(cause, "count"),
                                                 .tasks = text_or_empty(cause, "tasks")};
    }
    return array_outcome_copy(&outcome);
}
