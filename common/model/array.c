#include "common/model/array.h"

#include <inttypes.h>

#include "common/base/json.h"
#include "common/base/struct_fields.h"
#include "common/base/text.h"

enum {
    LARGEST_TASK = 4000000, /* that Slurm allows */
    ANY_CAUSE = -1,
};

/* Sets of states. */
enum {
    UNDER_WAY = TASK_BIT(TASK_RUNNING) | TASK_BIT(TASK_ENDING),
    CANCELLED = TASK_BIT(TASK_CANCELLED_WAITING) | TASK_BIT(TASK_CANCELLED),
    ENDED_BADLY = CANCELLED | TASK_BIT(TASK_FAILED) | TASK_BIT(TASK_WITH_ERRORS),
    ENDED = ENDED_BADLY | TASK_BIT(TASK_COMPLETED) | TASK_BIT(TASK_CONTINUED),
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
static void set_tasks(struct array_tally *tally, const char *tasks, struct tallied_task value,
                      enum task_state outweighs)
{
    struct span rest = span_of(tasks);

    tally->is_partial |= task_list_count(tasks) == UNKNOWN;
    for (struct task_range range; task_list_take(&rest, &range);) {
        tally->is_partial |= range.last > LARGEST_TASK;
        range.last = MIN(range.last, LARGEST_TASK);
        if (range.last >= tally->size) {
            int64_t size = MAX(range.last + 1, MIN(2 * tally->size, LARGEST_TASK + 1));

            tally->tasks = xrealloc(tally->tasks, (size_t)size * sizeof(value));
            memset(tally->tasks + tally->size, 0, (size_t)(size - tally->size) * sizeof(value));
            tally->size = size;
        }
        for (int64_t task = range.first; task <= range.last; task += range.step)
            if (tally->tasks[task].state <= outweighs)
                tally->tasks[task] = value;
    }
}

void array_tally_add_range(struct array_tally *tally, const char *tasks)
{
    set_tasks(tally, tasks, (struct tallied_task){.state = TASK_UNSEEN}, TASK_NONE);
}

static const struct field cause_texts[] = {
    FIELD(struct array_cause, id, FIELD_TEXT),
    FIELD(struct array_cause, name, FIELD_TEXT),
    FIELD(struct array_cause, tasks, FIELD_TEXT),
    FIELD(struct array_cause, example_task, FIELD_TEXT),
    FIELD(struct array_cause, facts, FIELD_TEXT),
    FIELD(struct array_cause, example, FIELD_TEXT),
};
static const struct fields cause_fields = {"cause", cause_texts, ARRAY_SIZE(cause_texts)};

struct tallied_cause {
    uint8_t number;           /* as in struct tallied_task */
    struct array_cause cause; /* with no count and no tasks yet */
    char *text;               /* the memory that its text is in */
};

/* The same error in another task has another file, place or size. The caller frees the key. */
static char *key_of_cause(const struct array_record *record)
{
    struct facts facts = facts_read(record->facts, FACTS_SHARED);
    struct buffer key = {0};

    facts.values[FACT_CODE_FILE][0] = facts.values[FACT_SIZE][0] = '\0';
    facts.values[FACT_SCRIPT][0] = facts.values[FACT_LINE][0] = '\0';
    buffer_add(&key, record->cause_name);
    facts_write(&facts, &key);
    return buffer_take(&key);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void take_example(struct tallied_cause *tallied, const struct array_record *record)
{
    free(tallied->text);
    tallied->cause =
        (struct array_cause){or_empty(record->cause_id),
                             record->cause_name,
                             .tasks = "",
                             .example_task = record->example ? or_empty(record->tasks) : "",
                             .facts = or_empty(record->facts),
                             .example = or_empty(record->example)};
    tallied->text = fields_own_text(&cause_fields, &tallied->cause);
}

static uint8_t number_of_cause(struct array_tally *tally, const struct array_record *record)
{
    static const struct array_record other = {.cause_name = "other"};
    char *key = key_of_cause(record->cause_name ? record : &other);

    if (!record->cause_name || (map_count(&tally->causes) >= MAX_ARRAY_CAUSES - 1 &&
                                !map_find(&tally->causes, span_of(key)))) {
        record = &other;
        text_replace(&key, key_of_cause(record));
    }

    struct tallied_cause *tallied = map_get(&tally->causes, span_of(key), sizeof(*tallied));

    if (tallied->number == 0)
        tallied->number = (uint8_t)map_count(&tally->causes);
    if (!tallied->text ||
        (record->example &&
         span_number(span_of(record->tasks)) < span_number(span_of(tallied->cause.example_task))))
        take_example(tallied, record);
    free(key);
    return tallied->number;
}

char *array_cause_example(const struct array_cause *cause, enum fact_access access)
{
    struct facts facts = facts_read(cause->facts, access);
    struct buffer words = {0};

    if (*cause->example && facts_fill(cause->example, &facts, &words)) {
        buffer_resize(&words, 0);
        facts_summary(cause->example, "", &facts, &words);
    }
    if (words.length > 0 && strcmp(words.data, cause->example) != 0)
        return buffer_take(&words);
    buffer_free(&words);
    return NULL;
}

void array_tally_add(struct array_tally *tally, const struct array_record *record)
{
    bool is_single = span_number(span_of(record->tasks)) != UNKNOWN;
    struct tallied_task value = {.state = (uint8_t)record->state};

    if (record->state == TASK_FAILED || record->state == TASK_WITH_ERRORS)
        value.cause = number_of_cause(tally, record);
    set_tasks(tally, record->tasks, value, is_single ? TASK_CONTINUED : TASK_UNSEEN);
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
    MAP_EACH (struct tallied_cause, tallied, &tally->causes)
        free(tallied->text);
    map_free(&tally->causes);
    *tally = (struct array_tally){0};
}

static bool is_among(struct tallied_task task, unsigned states, int cause)
{
    return (TASK_BIT(task.state) & states) && (cause == ANY_CAUSE || cause == task.cause);
}

static int64_t count_tasks(const struct array_tally *tally, unsigned states, int cause)
{
    int64_t count = 0;

    for (int64_t task = 0; task < tally->size; task++)
        count += is_among(tally->tasks[task], states, cause);
    return count;
}

int64_t array_tally_count(const struct array_tally *tally, unsigned states)
{
    return count_tasks(tally, states, ANY_CAUSE);
}

/* The task that has the array's own id starts last. Where only ends are captured, the others may
 * still run after it has ended, so each task from 1 up to the highest must have shown its end. */
bool array_tally_is_finished(const struct array_tally *tally)
{
    int64_t highest = tally->size - 1;

    if (!tally->own_has_ended || array_tally_count(tally, TASK_BIT(TASK_WAITING) | UNDER_WAY) > 0)
        return false;
    if (tally->was_seen_live)
        return true;
    if (highest < 0)
        return false;
    while (highest > 0 && tally->tasks[highest].state == TASK_NONE)
        highest--;

    int64_t ended = array_tally_count(tally, ENDED);
    bool has_task_0 = tally->tasks[0].state != TASK_NONE;

    return ended == highest + has_task_0;
}

static char *list_tasks(const struct array_tally *tally, unsigned states, int cause)
{
    struct buffer list = {0};
    int64_t first = UNKNOWN;

    for (int64_t task = 0; task <= tally->size; task++) {
        bool is_in = task < tally->size && is_among(tally->tasks[task], states, cause);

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

char *array_tally_list(const struct array_tally *tally, unsigned states)
{
    return list_tasks(tally, states, ANY_CAUSE);
}

char *array_tally_to_resubmit(const struct array_tally *tally, int64_t throttle)
{
    unsigned states = ENDED_BADLY;

    if (array_tally_is_finished(tally))
        states |= TASK_BIT(TASK_UNSEEN);

    char *list = array_tally_list(tally, states);

    if (*list && throttle > 0)
        text_replace(&list, xasprintf("%s%%%" PRId64, list, throttle));
    return list;
}

static void add_causes(struct array_outcome *outcome, const struct array_tally *tally)
{
    struct strings *texts = &outcome->texts;

    MAP_EACH (const struct tallied_cause, tallied, &tally->causes) {
        struct array_cause cause = tallied->cause;

        cause.count = count_tasks(tally, ENDED_BADLY, tallied->number);
        if (cause.count == 0)
            continue;
        cause.id = strings_take(texts, text_harmless(cause.id, SIZE_MAX));
        cause.name = strings_take(texts, text_harmless(cause.name, SIZE_MAX));
        cause.tasks = strings_take(texts, list_tasks(tally, ENDED_BADLY, tallied->number));
        strings_take(texts, fields_own_text(&cause_fields, &cause));
        outcome->causes[outcome->cause_count++] = cause;
    }
}

struct array_outcome *array_tally_outcome(const struct array_tally *tally, int64_t throttle)
{
    struct array_outcome *outcome = xcalloc(1, sizeof(*outcome));
    struct strings *texts = &outcome->texts;
    const struct {
        unsigned states;
        int64_t *count;
        const char **list; /* or NULL */
    } parts[] = {
        {TASK_BIT(TASK_COMPLETED), &outcome->completed, &outcome->completed_tasks},
        {TASK_BIT(TASK_WITH_ERRORS), &outcome->completed_with_errors,
         &outcome->completed_with_errors_tasks},
        {TASK_BIT(TASK_FAILED), &outcome->failed, &outcome->failed_tasks},
        {TASK_BIT(TASK_CONTINUED), &outcome->continued, &outcome->continued_tasks},
        {CANCELLED, &outcome->cancelled, &outcome->cancelled_tasks},
        {TASK_BIT(TASK_CANCELLED_WAITING), &outcome->cancelled_waiting, NULL},
        {TASK_BIT(TASK_UNSEEN), &outcome->unseen, &outcome->unseen_tasks},
        {UNDER_WAY, &outcome->running, NULL},
        {TASK_BIT(TASK_WAITING), &outcome->waiting, NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        *parts[i].count = array_tally_count(tally, parts[i].states);
        if (parts[i].list)
            *parts[i].list = strings_take(texts, array_tally_list(tally, parts[i].states));
    }
    outcome->retried_tasks = "";
    if (tally->retried)
        outcome->retried_tasks =
            strings_take(texts, array_tally_list(tally->retried, TASK_BIT(TASK_UNSEEN)));
    outcome->resubmit = strings_take(texts, array_tally_to_resubmit(tally, throttle));
    outcome->total = UNKNOWN;
    if (!tally->is_partial && (array_tally_is_finished(tally) || outcome->waiting > 0))
        outcome->total = array_tally_count(tally, ~TASK_BIT(TASK_NONE));
    add_causes(outcome, tally);
    return outcome;
}

/* Each member of an outcome has the same name in JSON. */
static const struct field members[] = {
    FIELD(struct array_outcome, total, FIELD_NUMBER),
    FIELD(struct array_outcome, completed, FIELD_NUMBER),
    FIELD(struct array_outcome, completed_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, completed_with_errors, FIELD_NUMBER),
    FIELD(struct array_outcome, completed_with_errors_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, failed, FIELD_NUMBER),
    FIELD(struct array_outcome, failed_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, continued, FIELD_NUMBER),
    FIELD(struct array_outcome, continued_tasks, FIELD_TEXT),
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

static const struct fields outcome_fields = {"outcome", members, ARRAY_SIZE(members)};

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

        json_array_append_new(
            causes,
            json_pack("{so so sI ss so so so}", "cause", line_to_json(cause->id), "name",
                      line_to_json(cause->name), "count", (json_int_t)cause->count, "tasks",
                      cause->tasks, "example_task", line_to_json(cause->example_task), "example",
                      line_to_json(cause->example), "facts", line_to_json(cause->facts)));
    }
    json_object_set_new(object, "causes", causes);
    return object;
}

static const char *text_or_empty(const json_t *object, const char *name)
{
    return or_empty(text_member(object, name));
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

        outcome.causes[i] =
            (struct array_cause){.id = text_or_empty(cause, "cause"),
                                 .name = text_or_empty(cause, "name"),
                                 .count = number_member(cause, "count"),
                                 .tasks = text_or_empty(cause, "tasks"),
                                 .example_task = text_or_empty(cause, "example_task"),
                                 .facts = text_or_empty(cause, "facts"),
                                 .example = text_or_empty(cause, "example")};
    }
    return array_outcome_copy(&outcome);
}
