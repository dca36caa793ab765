#include "deliver/fault.h"

#include <inttypes.h>

#include "deliver/enqueue.h"
#include "store/events.h"
#include "store/health.h"

/* The episode's start is in milliseconds, because two can begin within one second. */
static void raise_health(struct turn *turn, enum event_kind kind, const char *cluster,
                         const char *subject, struct label episode, const char *detail)
{
    struct event event = event_of_subject(kind, cluster, subject, episode.text);

    event.observed_at = turn->now;
    event.detail = detail;
    if (events_claim(turn->store, &event.id))
        dispatch_event(turn, &event);
}

static struct label episode_label(enum event_kind kind, int64_t started_ms)
{
    return label_printf("%s %" PRId64, event_kind_name(kind), started_ms);
}

void episode_begin(struct turn *turn, enum event_kind kind, const char *cluster,
                   const char *subject, const char *detail)
{
    if (episodes_started_ms(turn->store, subject, kind) != UNKNOWN)
        return;
    episodes_open(turn->store, subject, kind, turn->now_ms);
    raise_health(turn, kind, cluster, subject, episode_label(kind, turn->now_ms), detail);

    size_t summary = strcspn(detail, "\n");
    turn_error(turn, "%.*s.%s", (int)summary, detail, detail + summary);
}

void episode_end(struct turn *turn, enum event_kind kind, const char *cluster, const char *subject,
                 const char *summary)
{
    int64_t started_ms = episodes_started_ms(turn->store, subject, kind);

    if (started_ms == UNKNOWN)
        return;
    char *detail = xasprintf("%s after %s", summary,
                             duration_label((turn->now_ms - started_ms) / SECOND_MS).text);

    episodes_close(turn->store, subject, kind);
    raise_health(turn, EVENT_RECOVERED, cluster, subject, episode_label(kind, started_ms), detail);
    turn_note(turn, "%s", detail);
    free(detail);
}
