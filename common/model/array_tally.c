#include "common/model/array_tally.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/model/snapshot.h"
#include "common/model/task_list.h"

enum {
    LARGEST_TASK = 4000000, /* that Slurm allows */
    ANY_CAUSE = UINT16_MAX,
};

static enum task_state state_of(const struct snapshot *snapshot)
{
    const struct slurm_state *state = slurm_state_find(snapshot->state);

    if (state->class == STATE_WAITING || state->class == STATE_HELD_FLAG)
        return TASK_WAITING;
    if (state->class != STATE_ENDED)
        return text_equal(snapshot->state, "COMPLETING") ? TASK_ENDING : TASK_RUNNING;
    if (state->end == EVENT_CANCELLED)
        return snapshot_has_run(snapshot) ? TASK_CANCELLED : TASK_CANCELLED_WAITING;
    return state->end == EVENT_COMPLETED ? TASK_COMPLETED : TASK_FAILED;
}

struct array_record array_record_of(const struct snapshot *snapshot, const struct job *job,
                                    struct cause *cause)
{
    struct array_record record = {snapshot->array_task_id, state_of(snapshot),
                                  .is_arrays_own =
                                      text_equal(snapshot->job_id, snapshot->array_job_id)};

    if (record.state == TASK_FAILED) {
        *cause = cause_of(&(struct event){
            .kind = slurm_state_find(snapshot->state)->end, .snapshot = *snapshot, .job = *job});
        record.cause_id = cause->id;
        record.cause_name = cause->name.text;
    }
    return record;
}

/* What a task's own record says outweighs any range. */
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
    int value =
        (int)record->state + (record->state == TASK_FAILED ? number_of_cause(tally, record) : 0);

    set_tasks(tally, record->tasks, (uint16_t)value, is_single ? TASK_FAILED : TASK_UNSEEN);
    tally->own_has_ended |= record->is_arrays_own && record->state >= TASK_COMPLETED;
}

void array_tally_free(struct array_tally *tally)
{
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

/* The array's own record starts last. Where only ends are captured, the others may still run,
 * unless none is missing below it. */
bool array_tally_is_finished(const struct array_tally *tally)
{
    int64_t last = tally->size - 1;

    if (!tally->own_has_ended || count_between(tally, TASK_WAITING, TASK_ENDING) > 0)
        return false;
    while (last > 0 && tally->tasks[last] == TASK_NONE)
        last--;
    return tally->was_seen_live || (last >= 0 && count_between(tally, TASK_COMPLETED, ANY_CAUSE) -
                                                         (tally->tasks[0] != TASK_NONE) ==
                                                     last);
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

static struct array_outcome *outcome_of(const struct array_tally *tally, int64_t throttle)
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
    outcome->running = count_between(tally, TASK_RUNNING, TASK_ENDING);
    outcome->waiting = array_tally_count(tally, TASK_WAITING);
    outcome->resubmit = strings_take(texts, array_tally_to_resubmit(tally, throttle));
    outcome->total = UNKNOWN;
    if (!tally->is_partial && (array_tally_is_finished(tally) || outcome->waiting > 0))
        outcome->total = count_between(tally, TASK_UNSEEN, ANY_CAUSE);
    add_causes(outcome, tally);
    return outcome;
}

struct event *array_tally_event(const struct array_tally *tally, enum event_kind kind,
                                const struct event *task, int64_t submit_time)
{
    const struct snapshot *from = &task->snapshot;
    struct array_outcome *tasks = outcome_of(tally, from->array_throttle);
    char *occasion =
        xasprintf("%" PRId64 "\n%s\n%s", submit_time, tasks->completed_tasks, tasks->failed_tasks);
    struct event event = event_of_subject(kind, task->cluster, from->array_job_id, occasion);
    struct snapshot *job = &event.snapshot;

    event.subject = NULL;
    event.tasks = tasks;
    event.observed_at = task->observed_at;
    job->job_id = job->array_job_id = from->array_job_id;
    job->name = from->name;
    job->user = from->user;
    job->account = from->account;
    job->partition = from->partition;
    job->qos = from->qos;
    job->command = from->command;
    job->comment = from->comment;
    job->submit_line = from->submit_line;
    job->work_dir = from->work_dir;
    job->cancelled_by = from->cancelled_by;
    job->interactive = from->interactive;
    job->mail_events = from->mail_events;
    job->quiet = from->quiet;

    struct event *copy = event_copy(&event);

    free(occasion);
    array_outcome_destroy(tasks);
    return copy;
}
