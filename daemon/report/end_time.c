#include "daemon/report/end_time.h"

#include "common/base/calendar.h"

static bool is_date(int64_t civil)
{
    return civil >= 0 && civil < civil_from_date(9999, 1, 1);
}

static int64_t local_offset_at(int64_t moment)
{
    return civil_from_unix(moment) - moment;
}

/* The moments at which this machine's clock showed `civil`. They differ only in the hour that comes
 * twice when summer time ends. */
struct readings {
    int64_t first;
    int64_t second;
};

static struct readings local_readings(int64_t civil)
{
    int64_t first = civil - local_offset_at(civil - DAY);
    int64_t second = civil - local_offset_at(civil + DAY);

    if (first == second || civil_from_unix(second) != civil)
        return (struct readings){first, first};
    if (civil_from_unix(first) != civil)
        return (struct readings){second, second};
    return (struct readings){first, second};
}

/* A capture names the zone of its own time. The clocks may have changed since the job ended, which
 * can be allowed for only if that zone is ours. */
static int64_t to_unix(int64_t civil, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    int64_t captured_at = event->observed_at;
    int64_t offset;

    if (job->zone && zone_offset(span_of(job->zone), &offset)) {
        captured_at = (is_date(job->sample.captured_at) ? job->sample.captured_at : civil) - offset;
        if (local_offset_at(captured_at) != offset)
            return civil - offset;
    }

    struct readings readings = local_readings(civil);

    return readings.second <= captured_at ? readings.second : readings.first;
}

int64_t end_time_of(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const char *written = job->ended_at;
    int64_t civil = job->end_time;

    /* Slurm submits a job again as soon as the run is over. */
    if (event->kind == EVENT_REQUEUED) {
        written = job->submitted_at;
        civil = job->submit_time;
    }

    int64_t moment = span_number(span_of(written)); /* with SLURM_TIME_FORMAT=%s */

    if (!is_date(civil))
        civil = job->sample.captured_at;
    if (!is_date(civil))
        return event->observed_at;
    if (moment == UNKNOWN)
        moment = to_unix(civil, event);
    return MIN(moment, event->observed_at);
}
