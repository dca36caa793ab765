#include "deliver/outgoing.h"

#include "common/text.h"
#include "route/additions.h"

void outgoing_prepare(struct cycle *cycle, const struct destination_settings *destination,
                      const struct event_list *events)
{
    for (size_t i = 0; i < events->count; i++) {
        struct event *event = events->items[i];

        event->shows_log_line = destination->detail == DETAIL_LOG;
        /* The owner has been reached after all. */
        if (destination->type->grouping == GROUPING_PER_OWNER)
            event->text.passed_on = NULL;
        additions_attach(cycle->settings, event, destination->detail == DETAIL_MINIMAL,
                         &cycle->texts);
    }
}

static const char *work_of(const struct snapshot *job)
{
    return job->array_job_id ? job->array_job_id : job->het_job_id ? job->het_job_id : job->job_id;
}

bool outgoing_thread_key(const struct event_list *events, struct hash128 *key)
{
    const struct event *first = events->items[0];

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if (!event_has_job(event) || !text_equal(event->cluster, first->cluster) ||
            !text_equal(work_of(&event->snapshot), work_of(&first->snapshot)))
            return false;
    }
    *key = hash128_printf("%s\n%s\n%s", first->cluster, work_of(&first->snapshot),
                          first->snapshot.user ? first->snapshot.user : "");
    return true;
}
