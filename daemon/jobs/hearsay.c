#include "daemon/jobs/hearsay.h"

#include "common/base/hash.h"
#include "common/base/log.h"

enum {
    SHORTEST_ID_REUSE_SECONDS = DAY /* Slurm's ids do not wrap sooner */
};

static void log_once(const struct tracker *tracker, const struct snapshot *snapshot)
{
    struct hash128 id =
        hash128_printf("hearsay\n%s\n%s\n%s", tracker->cluster, snapshot->job_id, snapshot->user);

    if (tracker->store.claim(tracker->store.context, &id))
        log_warning("%s: a record of job %.24s is left out as forged: that job is another user's",
                    tracker->file, snapshot->job_id);
}

bool hearsay_admit(const struct tracker *tracker, struct job *job, const struct snapshot *snapshot)
{
    bool is_hearsay = snapshot->is_hearsay == 1;
    bool is_anothers = job_has_other_owner(job, snapshot);

    if (is_anothers && is_hearsay && job->only_hearsay != 1 &&
        tracker->now - job->seen_at < SHORTEST_ID_REUSE_SECONDS) {
        log_once(tracker, snapshot);
        return false;
    }
    if (is_anothers && (is_hearsay || job->only_hearsay == 1))
        *job = job_blank();
    if (!is_hearsay)
        job->only_hearsay = UNKNOWN;
    else if (job->owner_hash == UNKNOWN)
        job->only_hearsay = 1;
    return true;
}
