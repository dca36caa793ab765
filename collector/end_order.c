#include "collector/end_order.h"

#include <stdlib.h>

#include "common/base/map.h"

static int compare_turns(const void *first_item, const void *second_item)
{
    const struct end_turn *first = first_item;
    const struct end_turn *second = second_item;

    if (first->owners_ends != second->owners_ends)
        return first->owners_ends < second->owners_ends ? -1 : 1;
    if (first->is_failure != second->is_failure)
        return first->is_failure ? -1 : 1;
    return (first->job->id > second->job->id) - (first->job->id < second->job->id);
}

static bool find_last_row(const struct listed_job *job, struct squeue_row *row)
{
    if (job_list_row(job, AFTER, row))
        return squeue_row_class(row) == STATE_ENDED;
    return job_list_row(job, BEFORE, row);
}

struct end_turn *end_order(const struct job_list *list, size_t *count)
{
    struct end_turn *turns = NULL;
    struct map ends_by_uid = {0};
    struct squeue_row row;

    *count = 0;
    for (struct listed_job *job = list->jobs; job < list->jobs + list->count; job++) {
        if (job->captured || !find_last_row(job, &row))
            continue;
        turns = array_grow(turns, *count, sizeof(*turns));
        turns[(*count)++] = (struct end_turn){
            job, row.uid, .is_failure = !span_in_list(row.state, "COMPLETED,CANCELLED")};
        ++*(size_t *)map_get(&ends_by_uid, MAP_KEY(row.uid), sizeof(size_t));
    }
    for (size_t i = 0; i < *count; i++)
        turns[i].owners_ends = *(size_t *)map_find(&ends_by_uid, MAP_KEY(turns[i].uid));
    map_free(&ends_by_uid);
    if (turns)
        qsort(turns, *count, sizeof(*turns), compare_turns);
    return turns;
}
