#include "daemon/deliver/alarm.h"

#include "common/base/map.h"
#include "daemon/deliver/group.h"
#include "daemon/deliver/outgoing.h"
#include "daemon/deliver/pacing.h"
#include "daemon/route/route.h"

/* The alarm's progress at one destination. */
struct tries {
    struct transfer *transfer; /* NULL unless a post is under way */
    int64_t failures;
    int64_t due_ms;
    bool is_accepted;
};

struct alarm {
    struct event *event;
    struct map tries; /* by the destination's name */
};

struct alarm *alarm_create(const struct event *event)
{
    struct alarm *alarm = xcalloc(1, sizeof(*alarm));

    alarm->event = event_copy(event);
    return alarm;
}

void alarm_destroy(struct alarm *alarm)
{
    if (!alarm)
        return;
    MAP_EACH (struct tries, tries, &alarm->tries)
        transfer_destroy(tries->transfer);
    map_free(&alarm->tries);
    event_destroy(alarm->event);
    free(alarm);
}

const struct event *alarm_event(const struct alarm *alarm)
{
    return alarm->event;
}

static struct request render(const struct alarm *alarm, struct cycle *cycle,
                             const struct destination_settings *destination)
{
    struct event event = *alarm->event;
    struct event_list events = {(struct event *[]){&event}, 1};

    outgoing_prepare(cycle, destination, &events);
    return destination_type_of(destination)
        ->render(
            &(struct post){destination, hash128_hex(&event.id).text, &events, .now = cycle->now});
}

static void take_answer(struct tries *tries, struct cycle *cycle,
                        const struct destination_settings *destination)
{
    const struct destination_type *type = destination_type_of(destination);
    struct answer answer = type->judge(destination, transfer_response(tries->transfer), cycle->now);

    transfer_destroy(tries->transfer);
    tries->transfer = NULL;
    tries->is_accepted = answer.verdict == VERDICT_ACCEPTED;
    if (tries->is_accepted)
        return;
    tries->failures++;
    tries->due_ms =
        cycle->now_ms + MAX(answer.retry_after_ms, pacing_backoff(destination, tries->failures, 0));
    if (tries->failures == 1)
        cycle_warning(cycle, "destination %s has not yet taken the alert about the database: %s",
                      destination->name, answer.text);
}

void alarm_send(struct alarm *alarm, struct cycle *cycle, struct waker waker)
{
    struct router router = {cycle->settings, cycle->now, .command_mutes = cycle->command_mutes};
    struct routing routing = route_event(&router, alarm->event);

    for (size_t i = 0; i < routing.count; i++) {
        const struct destination_settings *destination = routing.targets[i].destination;
        struct tries *tries = map_get(&alarm->tries, span_of(destination->name), sizeof(*tries));

        if (tries->transfer && transfer_response(tries->transfer))
            take_answer(tries, cycle, destination);
        if (tries->transfer || tries->is_accepted || cycle->now_ms < tries->due_ms ||
            destination->problem[0] || group_is_quiet_now(cycle, routing.targets[i].route))
            continue;

        struct request request = render(alarm, cycle, destination);

        tries->transfer = transfer_start(destination_type_of(destination)->transport, &request,
                                         destination, waker);
    }
    routing_free(&routing);
}
