#include "daemon/jobs/claim.h"

#include <inttypes.h>
#include <stdlib.h>

/* These ids are stored for ever too, so the text that is hashed must never change. */
static struct hash128 id_with_owner(const struct event *event, const char *owner)
{
    const struct snapshot *job = &event->snapshot;
    struct label submitted = {""};

    if (job->submit_time != UNKNOWN)
        submitted = label_printf("%" PRId64 "\n", job->submit_time);
    return hash128_printf("%s\n%s\n%s\n%" PRId64 "\n%sowner %s", event_kinds[event->kind].name,
                          event->cluster, job->job_id, MAX(job->restarts, 0), submitted.text,
                          owner);
}

static bool claim_for(const struct tracker_store *store, const struct event *event,
                      const char *owner)
{
    struct hash128 id = id_with_owner(event, owner);

    return store->claim(store->context, &id);
}

/* No login is empty, so this marks an id whose first owner has been noted. */
#define SOME_OWNER ""

/* Releases up to 1.1 claimed an id without its owner, so the stored event must say who that was.
 * Returns false if it is no longer known. */
static bool note_first_owner(const struct tracker_store *store, const struct event *event)
{
    struct hash128 mark = id_with_owner(event, SOME_OWNER);

    if (store->is_claimed(store->context, &mark))
        return true;

    char *owner = store->find_owner ? store->find_owner(store->context, event) : NULL;

    if (!owner)
        return false;
    claim_for(store, event, owner);
    claim_for(store, event, SOME_OWNER);
    free(owner);
    return true;
}

/* With no submit time, or one that is hearsay, only the owner tells two jobs of one id apart. The
 * first keeps the plain id. */
static bool claim_with_owner(const struct tracker_store *store, struct event *event)
{
    const char *owner = event->snapshot.user;

    if (store->claim(store->context, &event->id)) {
        claim_for(store, event, owner);
        claim_for(store, event, SOME_OWNER);
        return true;
    }
    if (!note_first_owner(store, event) || !claim_for(store, event, owner))
        return false;
    event->id = id_with_owner(event, owner);
    return true;
}

/* With Unix times, the same event has another id in another zone. */
static bool was_raised_in_another_zone(const struct tracker_store *store, const struct event *event)
{
    int64_t own = event->snapshot.submit_time;
    int64_t utc = snapshot_unix_submit_time(&event->snapshot);
    /* The last is CDT, whose winter name is ambiguous, and so is read as UTC. */
    const int64_t others[] = {own - HOUR,     own + HOUR, own - HOUR / 2,
                              own + HOUR / 2, utc,        utc - 5 * HOUR};

    for (size_t i = 0; utc != UNKNOWN && i < ARRAY_SIZE(others); i++) {
        struct hash128 id =
            event_id_of_job(event->kind, event->cluster, &event->snapshot, others[i]);

        if (store->is_claimed(store->context, &id))
            return true;
    }
    return false;
}

bool claim_event(const struct tracker_store *store, struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (was_raised_in_another_zone(store, event))
        return false;
    if (job->user && (job->submit_time == UNKNOWN || job->is_hearsay == 1))
        return claim_with_owner(store, event);
    if (store->claim(store->context, &event->id))
        return true;

    /* Hearsay may have taken the id. */
    struct hash128 mark = id_with_owner(event, SOME_OWNER);

    return job->user && store->is_claimed(store->context, &mark) && claim_with_owner(store, event);
}
