#include "cli/replay_arrays.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/model/array_tally.h"

struct known_record {
    struct array_record record;
    char *texts[3]; /* that it points to */
};

struct known_array {
    struct array_tally tally;
    struct map records;
    struct event *task;
    int64_t submit_time;
};

static void keep(struct known_record *known, struct array_record record)
{
    if (record.tasks)
        text_replace(&known->texts[0], xstrdup(record.tasks));
    text_replace(&known->texts[1], xstrdup(record.cause_id));
    text_replace(&known->texts[2], xstrdup(record.cause_name));
    known->record = (struct array_record){known->texts[0], record.state, known->texts[1],
                                          known->texts[2], record.is_arrays_own};
}

void replay_arrays_note(struct map *arrays, const struct event *task)
{
    const struct snapshot *job = &task->snapshot;
    struct hash128 key = hash128_printf("%s\n%s", task->cluster, job->array_job_id);
    struct known_array *array = map_get(arrays, MAP_KEY(key), sizeof(*array));
    struct cause cause;
    struct array_record record = array_record_of(job, &task->job, &cause);

    keep(map_get(&array->records, span_of(job->job_id), sizeof(struct known_record)), record);
    if (record.tasks && snapshot_is_task_range(job))
        array_tally_add_range(&array->tally, record.tasks);
    array->tally.was_seen_live |= record.state < TASK_ENDING;
    array->submit_time = array->task ? MIN(array->submit_time, job->submit_time) : job->submit_time;
    if (!array->task || record.is_arrays_own) {
        event_destroy(array->task);
        array->task = event_copy(task);
    }
}

void replay_arrays_finish(struct map *arrays, event_f *raise, void *context)
{
    MAP_EACH (struct known_array, array, arrays) {
        for (struct known_record *known = map_first(&array->records); known;
             known = map_next(known)) {
            array_tally_add(&array->tally, &known->record);
            for (size_t i = 0; i < ARRAY_SIZE(known->texts); i++)
                free(known->texts[i]);
        }
        if (array_tally_is_finished(&array->tally)) {
            struct event *event = array_tally_event(&array->tally, EVENT_ARRAY_FINISHED,
                                                    array->task, array->submit_time);

            raise(context, event);
            event_destroy(event);
        }
        array_tally_free(&array->tally);
        map_free(&array->records);
        event_destroy(array->task);
    }
    map_free(arrays);
}
