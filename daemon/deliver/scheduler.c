#include "deliver/scheduler.h"

#include <sys/random.h>
#include <time.h>
#include <utlist.h>

#include "common/clock.h"
#include "deliver/answers.h"
#include "transport/stdout.h"

/* One destination. An attempt moves from `planned` to `sent` to `answered`. */
struct channel {
    struct courier *courier;
    const struct destination_settings *destination;
    struct attempt *planned;
    struct attempt *sent;
    struct attempt *answered;
    struct transfer *transfer;
    struct printer *printer;
    bool reloaded;      /* since `sent` left, so its answer may be about a URL that was replaced */
    int64_t failing_ms; /* since when its attempts fail, on the monotonic clock; or UNKNOWN */
    int64_t expired_ms;
    struct channel *next;
};

struct courier {
    struct ev_loop *loop;
    struct sender *sender;
    struct channel *channels;
    bool reconfigured; /* the store has yet to hear of the settings */
    void (*wake)(void *context);
    void *context;
};

struct courier *courier_create(struct ev_loop *loop, void (*wake)(void *context), void *context,
                               struct error *err)
{
    struct sender *sender = sender_create(loop, err);

    if (!sender)
        return NULL;
    struct courier *courier = xcalloc(1, sizeof(*courier));
    *courier = (struct courier){.loop = loop, .sender = sender, .wake = wake, .context = context};
    return courier;
}

static void channels_destroy(struct channel *channel)
{
    while (channel) {
        struct channel *next = channel->next;

        if (channel->transfer)
            sender_cancel(channel->transfer);
        if (channel->printer)
            printer_cancel(channel->printer);
        attempt_destroy(channel->planned);
        attempt_destroy(channel->sent);
        attempt_destroy(channel->answered);
        free(channel);
        channel = next;
    }
}

void courier_destroy(struct courier *courier)
{
    if (!courier)
        return;
    channels_destroy(courier->channels);
    sender_destroy(courier->sender);
    free(courier);
}

/* Takes the destination's channel out of `list`, or makes one. */
static struct channel *take_channel(struct channel **list,
                                    const struct destination_settings *destination)
{
    for (; *list; list = &(*list)->next) {
        struct channel *channel = *list;

        if (strcmp(channel->destination->name, destination->name) == 0 &&
            channel->destination->type == destination->type) {
            *list = channel->next;
            return channel;
        }
    }
    return xcalloc(1, sizeof(struct channel));
}

void courier_configure(struct courier *courier, const struct settings *settings)
{
    struct channel *old = courier->channels;

    courier->channels = NULL;
    for (size_t i = 0; i < settings->destination_count; i++) {
        struct channel *channel = take_channel(&old, &settings->destinations[i]);

        channel->courier = courier;
        channel->destination = &settings->destinations[i];
        channel->reloaded = true;
        channel->failing_ms = UNKNOWN;
        LL_APPEND(courier->channels, channel);
    }
    channels_destroy(old);
    courier->reconfigured = true;
}

static double chance(void)
{
    uint16_t random = 0;

    return getrandom(&random, sizeof(random), GRND_NONBLOCK) > 0 ? (double)random / UINT16_MAX : 0;
}

void courier_record(struct courier *courier, struct turn *turn)
{
    for (struct channel *channel = courier->channels; channel; channel = channel->next)
        if (channel->answered)
            outcome_record(turn, channel->destination, channel->answered, chance());
    if (courier->reconfigured)
        outcome_reconfigure(turn);
}

/* Our own downtime must not use up a queue's time, so it gets a fair trial first. */
static bool has_failed_long(const struct channel *channel)
{
    return channel->failing_ms != UNKNOWN &&
           clock_monotonic_ms() - channel->failing_ms >=
               MIN(channel->destination->give_up_after_ms, HOUR_MS);
}

int64_t courier_plan(struct courier *courier, struct turn *turn)
{
    int64_t next_ms = INT64_MAX;

    for (struct channel *channel = courier->channels; channel; channel = channel->next) {
        if (channel->sent)
            continue;
        if (has_failed_long(channel) && turn->now_ms - channel->expired_ms >= SECOND_MS / 2) {
            outcome_expire(turn, channel->destination);
            channel->expired_ms = turn->now_ms;
        }
        channel->planned = attempt_plan(turn, channel->destination, &next_ms);
    }
    return next_ms;
}

static void answered_cb(void *context, const struct response *response)
{
    struct channel *channel = context;
    struct attempt *attempt = channel->sent;

    channel->transfer = NULL;
    channel->printer = NULL;
    channel->sent = NULL;
    attempt_judge(attempt, channel->destination, response, time(NULL));
    if (channel->reloaded && attempt->answer.verdict == VERDICT_BLOCKED)
        attempt->answer.verdict = VERDICT_RETRY;
    if (attempt->answer.verdict != VERDICT_RETRY && attempt->answer.verdict != VERDICT_BLOCKED)
        channel->failing_ms = UNKNOWN;
    else if (channel->failing_ms == UNKNOWN)
        channel->failing_ms = clock_monotonic_ms();
    channel->answered = attempt;
    channel->courier->wake(channel->courier->context);
}

static void send_planned(struct channel *channel)
{
    const struct request *request = &channel->planned->request;

    channel->sent = channel->planned;
    channel->planned = NULL;
    channel->reloaded = false;
    if (channel->destination->type == DESTINATION_STDOUT)
        channel->printer =
            printer_start(channel->courier->loop, request->body, answered_cb, channel);
    else
        channel->transfer = sender_start(channel->courier->sender, request, channel->destination,
                                         answered_cb, channel);
}

void courier_end_turn(struct courier *courier, bool committed)
{
    for (struct channel *channel = courier->channels; channel; channel = channel->next) {
        struct attempt **over = committed ? &channel->answered : &channel->planned;

        attempt_destroy(*over);
        *over = NULL;
        if (channel->planned)
            send_planned(channel);
    }
    courier->reconfigured = courier->reconfigured && !committed;
}

bool courier_is_busy(const struct courier *courier)
{
    for (const struct channel *channel = courier->channels; channel; channel = channel->next)
        if (channel->sent)
            return true;
    return false;
}
