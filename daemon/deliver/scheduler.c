#include "deliver/scheduler.h"

#include <sys/random.h>
#include <time.h>
#include <utlist.h>

#include "common/clock.h"
#include "deliver/answers.h"
#include "transport/stdout.h"

/* One destination. An attempt moves from `planned` to `sent` to `answered`. */
struct destination_queue {
    struct scheduler *scheduler;
    const struct destination_settings *destination;
    struct attempt *planned;
    struct attempt *sent;
    struct attempt *answered;
    struct transfer *transfer;
    struct stdout_write *writing;
    bool reloaded;      /* since `sent` left, so its answer may be about a URL that was replaced */
    int64_t failing_ms; /* since when its attempts fail, on the monotonic clock; or UNKNOWN */
    int64_t expired_ms;
    struct destination_queue *next;
};

struct scheduler {
    struct ev_loop *loop;
    struct http *http;
    struct destination_queue *queues;
    bool reconfigured; /* the store has yet to hear of the settings */
    void (*wake)(void *context);
    void *context;
};

struct scheduler *scheduler_create(struct ev_loop *loop, void (*wake)(void *context), void *context,
                                   struct error *err)
{
    struct http *http = http_create(loop, err);

    if (!http)
        return NULL;
    struct scheduler *scheduler = xcalloc(1, sizeof(*scheduler));
    *scheduler = (struct scheduler){.loop = loop, .http = http, .wake = wake, .context = context};
    return scheduler;
}

static void queues_destroy(struct destination_queue *queue)
{
    while (queue) {
        struct destination_queue *next = queue->next;

        if (queue->transfer)
            http_cancel(queue->transfer);
        if (queue->writing)
            stdout_cancel(queue->writing);
        attempt_destroy(queue->planned);
        attempt_destroy(queue->sent);
        attempt_destroy(queue->answered);
        free(queue);
        queue = next;
    }
}

void scheduler_destroy(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    queues_destroy(scheduler->queues);
    http_destroy(scheduler->http);
    free(scheduler);
}

/* Takes the destination's queue out of `list`, or makes one. */
static struct destination_queue *take_queue(struct destination_queue **list,
                                            const struct destination_settings *destination)
{
    for (; *list; list = &(*list)->next) {
        struct destination_queue *queue = *list;

        if (strcmp(queue->destination->name, destination->name) == 0 &&
            queue->destination->type == destination->type) {
            *list = queue->next;
            return queue;
        }
    }
    return xcalloc(1, sizeof(struct destination_queue));
}

void scheduler_configure(struct scheduler *scheduler, const struct settings *settings)
{
    struct destination_queue *old = scheduler->queues;

    scheduler->queues = NULL;
    for (size_t i = 0; i < settings->destination_count; i++) {
        struct destination_queue *queue = take_queue(&old, &settings->destinations[i]);

        queue->scheduler = scheduler;
        queue->destination = &settings->destinations[i];
        queue->reloaded = true;
        queue->failing_ms = UNKNOWN;
        LL_APPEND(scheduler->queues, queue);
    }
    queues_destroy(old);
    scheduler->reconfigured = true;
}

static double chance(void)
{
    uint16_t random = 0;

    return getrandom(&random, sizeof(random), GRND_NONBLOCK) > 0 ? (double)random / UINT16_MAX : 0;
}

void scheduler_apply_answers(struct scheduler *scheduler, struct cycle *cycle)
{
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next)
        if (queue->answered)
            answers_apply(cycle, queue->destination, queue->answered, chance());
    if (scheduler->reconfigured)
        answers_reconfigure(cycle);
}

/* Our own downtime must not use up a queue's time, so it gets a fair trial first. */
static bool has_failed_long(const struct destination_queue *queue)
{
    return queue->failing_ms != UNKNOWN && clock_monotonic_ms() - queue->failing_ms >=
                                               MIN(queue->destination->give_up_after_ms, HOUR_MS);
}

int64_t scheduler_plan(struct scheduler *scheduler, struct cycle *cycle)
{
    int64_t next_ms = INT64_MAX;

    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next) {
        if (queue->sent)
            continue;
        if (has_failed_long(queue) && cycle->now_ms - queue->expired_ms >= SECOND_MS / 2) {
            answers_expire(cycle, queue->destination);
            queue->expired_ms = cycle->now_ms;
        }
        queue->planned = attempt_plan(cycle, queue->destination, &next_ms);
    }
    return next_ms;
}

static void answered_cb(void *context, const struct response *response)
{
    struct destination_queue *queue = context;
    struct attempt *attempt = queue->sent;

    queue->transfer = NULL;
    queue->writing = NULL;
    queue->sent = NULL;
    attempt_judge(attempt, queue->destination, response, time(NULL));
    if (queue->reloaded && attempt->answer.verdict == VERDICT_BLOCKED)
        attempt->answer.verdict = VERDICT_RETRY;
    if (attempt->answer.verdict != VERDICT_RETRY && attempt->answer.verdict != VERDICT_BLOCKED)
        queue->failing_ms = UNKNOWN;
    else if (queue->failing_ms == UNKNOWN)
        queue->failing_ms = clock_monotonic_ms();
    queue->answered = attempt;
    queue->scheduler->wake(queue->scheduler->context);
}

static void send_planned(struct destination_queue *queue)
{
    const struct request *request = &queue->planned->request;

    queue->sent = queue->planned;
    queue->planned = NULL;
    queue->reloaded = false;
    if (queue->destination->type == DESTINATION_STDOUT)
        queue->writing = stdout_start(queue->scheduler->loop, request->body, answered_cb, queue);
    else
        queue->transfer =
            http_start(queue->scheduler->http, request, queue->destination, answered_cb, queue);
}

void scheduler_end_cycle(struct scheduler *scheduler, bool committed)
{
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next) {
        struct attempt **over = committed ? &queue->answered : &queue->planned;

        attempt_destroy(*over);
        *over = NULL;
        if (queue->planned)
            send_planned(queue);
    }
    scheduler->reconfigured = scheduler->reconfigured && !committed;
}

bool scheduler_is_busy(const struct scheduler *scheduler)
{
    for (const struct destination_queue *queue = scheduler->queues; queue; queue = queue->next)
        if (queue->sent)
            return true;
    return false;
}
