/* A request is planned in one cycle, sent once that has committed, and its answer is applied in a
 * later one. */
#include "deliver/scheduler.h"

#include <utlist.h>

#include "deliver/answers.h"
#include "deliver/pacing.h"
#include "deliver/recipients.h"
#include "transport/transfer.h"

/* One destination. An attempt moves from `planned` to `sent` to `answered`. */
struct destination_queue {
    const struct destination_settings *destination;
    struct transfer *transfer; /* of `sent` */
    struct attempt *planned;
    struct attempt *sent;
    struct attempt *answered;
    bool reloaded;      /* since `sent` left, so its answer may be about a URL that was replaced */
    int64_t failing_ms; /* since when its attempts fail, or UNKNOWN */
    int64_t expired_ms;
    struct destination_queue *next;
};

struct scheduler {
    struct destination_queue *queues;
    bool reconfigured; /* the store has yet to hear of the settings */
    struct waker waker;
};

struct scheduler *scheduler_create(struct waker waker)
{
    struct scheduler *scheduler = xcalloc(1, sizeof(*scheduler));

    scheduler->waker = waker;
    return scheduler;
}

static void attempt_destroy(struct attempt *attempt)
{
    if (!attempt)
        return;
    request_free(&attempt->request);
    free(attempt->looking_up);
    free(attempt);
}

static void queues_destroy(struct destination_queue *queue)
{
    for (struct destination_queue *next; queue; queue = next) {
        next = queue->next;
        transfer_destroy(queue->transfer);
        attempt_destroy(queue->planned);
        attempt_destroy(queue->sent);
        attempt_destroy(queue->answered);
        free(queue);
    }
}

void scheduler_destroy(struct scheduler *scheduler)
{
    if (scheduler)
        queues_destroy(scheduler->queues);
    free(scheduler);
}

/* Takes the destination's queue out of `list`, or makes one. */
static struct destination_queue *take_queue(struct destination_queue **list,
                                            const struct destination_settings *destination)
{
    struct destination_queue *queue;

    for (; (queue = *list); list = &queue->next) {
        if (strcmp(queue->destination->name, destination->name) == 0 &&
            queue->destination->type == destination->type) {
            *list = queue->next;
            return queue;
        }
    }
    return xcalloc(1, sizeof(*queue));
}

void scheduler_configure(struct scheduler *scheduler, const struct settings *settings)
{
    struct destination_queue *old = scheduler->queues;

    scheduler->queues = NULL;
    for (size_t i = 0; i < settings->destination_count; i++) {
        struct destination_queue *queue = take_queue(&old, &settings->destinations[i]);

        queue->destination = &settings->destinations[i];
        queue->reloaded = true;
        queue->failing_ms = UNKNOWN;
        LL_APPEND(scheduler->queues, queue);
    }
    queues_destroy(old);
    scheduler->reconfigured = true;
}

static void judge_response(struct destination_queue *queue, int64_t now)
{
    const struct destination_type *type = destination_type_of(queue->destination);
    const struct response *response = transfer_response(queue->transfer);
    struct attempt *attempt = queue->answered = queue->sent;

    attempt->answer =
        attempt->looking_up
            ? type->addressing->judge_lookup(queue->destination, response, now, &attempt->found_id)
            : type->judge(queue->destination, response, now);
    if (queue->reloaded && attempt->answer.verdict == VERDICT_BLOCKED)
        attempt->answer.verdict = VERDICT_RETRY;
    transfer_destroy(queue->transfer);
    queue->transfer = NULL;
    queue->sent = NULL;
}

void scheduler_apply_answers(struct scheduler *scheduler, struct cycle *cycle)
{
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next) {
        if (queue->sent && transfer_response(queue->transfer))
            judge_response(queue, cycle->now);
        if (!queue->answered)
            continue;

        enum answer_verdict verdict = queue->answered->answer.verdict;
        if (verdict != VERDICT_RETRY && verdict != VERDICT_BLOCKED)
            queue->failing_ms = UNKNOWN;
        else if (queue->failing_ms == UNKNOWN)
            queue->failing_ms = cycle->now_ms;
        answers_apply(cycle, queue->destination, queue->answered);
    }
    if (scheduler->reconfigured)
        answers_reconfigure(cycle);
}

/* Owners take turns. When more messages wait than the pace will clear soon, they merge. */
static void make_message(struct cycle *cycle, const struct destination_settings *destination,
                         const struct destination_state *state)
{
    const struct destination_type *type = destination_type_of(destination);
    struct waiting waiting = {.first = UNKNOWN};
    enum pick pick = PICK_ALL;

    if (type->rules.grouping != GROUPING_NONE) {
        int64_t capacity = pacing_capacity(state, &type->pace, cycle->now_ms);

        waiting = outbox_waiting(cycle->store, destination->name, cycle->now_ms, capacity + 1);
        if (waiting.messages <= capacity)
            pick = PICK_GROUP;
        else if (type->rules.grouping == GROUPING_PER_OWNER)
            pick = PICK_OWNER;
    }
    outbox_make_message(cycle->store, destination->name, pick, waiting.first, cycle->now_ms,
                        type->max_events);
}

static struct request render(struct cycle *cycle, const struct destination_settings *destination,
                             const struct outbox_message *message,
                             const struct recipients *recipients)
{
    struct event_list events = outbox_events(cycle->store, message);
    struct post post = {
        .destination = destination,
        .id = message->id.text,
        .events = &events,
        .people = recipients->people,
        .people_count = recipients->count,
        .plain = message->plain,
        .now = cycle->now,
    };
    /* With no events the store has failed, and the cycle will not commit. */
    struct request request =
        events.count > 0 ? destination_type_of(destination)->render(&post) : (struct request){0};

    event_list_free(&events);
    return request;
}

/* NULL if the message turns out to have nobody to go to. */
static struct attempt *prepare(struct cycle *cycle, const struct destination_settings *destination,
                               struct destination_state *state,
                               const struct outbox_message *message)
{
    const struct destination_type *type = destination_type_of(destination);
    struct recipients recipients = recipients_of(cycle, destination, message);
    struct attempt *attempt = NULL;

    if (type->rules.grouping == GROUPING_PER_OWNER && recipients.count == 0 &&
        !recipients.look_up) {
        answers_no_recipient(cycle, destination, message);
    } else {
        attempt = xcalloc(1, sizeof(*attempt));
        attempt->message = *message;
        attempt->message.destination = NULL;
        attempt->looking_up = xstrdup(recipients.look_up);
        if (attempt->looking_up) {
            attempt->request = type->addressing->lookup_request(destination, attempt->looking_up);
        } else {
            attempt->request = render(cycle, destination, message, &recipients);
            pacing_note_post(state, &type->pace, cycle->now_ms);
            destinations_save(cycle->store, destination->name, state);
        }
    }
    free(recipients.people);
    return attempt;
}

/* Plans the next request if one is due. If not, returns the time when it is worth asking again. */
static int64_t plan(struct destination_queue *queue, struct cycle *cycle)
{
    const struct destination_settings *destination = queue->destination;
    struct outbox_message message;
    bool made = outbox_current(cycle->store, destination->name, &message);
    int64_t due_ms = made ? cycle->now_ms : outbox_first_due(cycle->store, destination->name);

    if (due_ms == UNKNOWN)
        return INT64_MAX;

    struct destination_state state = destinations_load(cycle->store, destination->name);
    int64_t earliest_ms = pacing_earliest(&state, &destination_type_of(destination)->pace);

    due_ms = MAX(due_ms, earliest_ms);
    if (due_ms > cycle->now_ms)
        return due_ms;
    if (!made)
        make_message(cycle, destination, &state);
    if (made || outbox_current(cycle->store, destination->name, &message))
        queue->planned = prepare(cycle, destination, &state, &message);
    return queue->planned ? INT64_MAX : due_ms;
}

/* Our own downtime must not use up a queue's time, so it gets a fair trial first. */
static bool has_failed_long(const struct destination_queue *queue, int64_t now_ms)
{
    return queue->failing_ms != UNKNOWN &&
           now_ms - queue->failing_ms >= MIN(queue->destination->give_up_after_ms, HOUR_MS);
}

int64_t scheduler_plan(struct scheduler *scheduler, struct cycle *cycle)
{
    int64_t next_ms = INT64_MAX;

    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next) {
        if (queue->sent)
            continue;
        if (has_failed_long(queue, cycle->now_ms) &&
            cycle->now_ms - queue->expired_ms >= SECOND_MS / 2) {
            answers_expire(cycle, queue->destination);
            queue->expired_ms = cycle->now_ms;
        }

        int64_t due_ms = plan(queue, cycle);
        next_ms = MIN(next_ms, due_ms);
    }
    return next_ms;
}

void scheduler_end_cycle(struct scheduler *scheduler, bool committed)
{
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next) {
        struct attempt **over = committed ? &queue->answered : &queue->planned;

        attempt_destroy(*over);
        *over = NULL;
        if (!queue->planned)
            continue;
        queue->sent = queue->planned;
        queue->planned = NULL;
        queue->reloaded = false;
        queue->transfer =
            transfer_start(destination_type_of(queue->destination)->transport,
                           &queue->sent->request, queue->destination, scheduler->waker);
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
