#include "daemon/deliver/plan.h"

#include "daemon/deliver/chain.h"
#include "daemon/deliver/give_up.h"
#include "daemon/deliver/outgoing.h"
#include "daemon/deliver/pacing.h"
#include "daemon/deliver/refusals.h"
#include "daemon/deliver/resend.h"
#include "daemon/store/threads.h"

enum {
    FAILURES_UNTIL_OVERDUE = 10, /* over ten minutes by default, which outlasts greylisting */
    MAX_UNREACHABLE_A_CYCLE =
        100 /* so that thousands neither take a commit each nor hold up the loop */
};

struct planner {
    struct cycle *cycle;
    const struct destination_settings *destination;
    const struct destination_type *type;
    int64_t mention_ms;
    struct destination_state state;
    struct outbox_message message;
};

void attempt_destroy(struct attempt *attempt)
{
    if (!attempt)
        return;
    request_free(&attempt->request);
    free(attempt->looking_up);
    free(attempt->recipient);
    free(attempt);
}

/* Owners take turns. When more messages wait than the pace will clear soon, they merge. */
static struct label make_message(const struct planner *planner)
{
    const struct destination_type *type = planner->type;
    const struct cycle *cycle = planner->cycle;
    struct waiting waiting = {.first = UNKNOWN};
    enum pick pick = PICK_ALL;

    if (type->rules.grouping != GROUPING_NONE) {
        int64_t capacity = pacing_capacity(&planner->state, &type->pace, cycle->now_ms);

        waiting =
            outbox_waiting(cycle->store, planner->destination->name, cycle->now_ms, capacity + 1);
        if (type->rules.grouping == GROUPING_PER_OWNER)
            pick = waiting.messages > capacity || waiting.first_has_topic ? PICK_OWNER : PICK_GROUP;
        else if (waiting.messages <= capacity)
            pick = waiting.first_has_topic ? PICK_TOPIC : PICK_GROUP;
    }
    return outbox_make_message(cycle->store, planner->destination->name, pick, waiting.first,
                               cycle->now_ms, type->max_events);
}

/* When a message of the loose deliveries is due. It is not held back by others' failures. */
static int64_t new_message_due(const struct planner *planner)
{
    const struct destination_state *state = &planner->state;
    int64_t due_ms = outbox_first_due(planner->cycle->store, planner->destination->name);
    int64_t soonest_ms = state->last_post_ms + pacing_within_limits(planner->destination, 0);

    return due_ms == UNKNOWN ? INT64_MAX : MAX(due_ms, MIN(state->retry_ms, soonest_ms));
}

/* Returns when the next message is due. If that is now, it has become the one being tried. A
 * message that may have been posted keeps that place until it is accepted or refused. */
static int64_t choose_message(struct planner *planner)
{
    struct cycle *cycle = planner->cycle;
    struct destination_state *state = &planner->state;
    const char *name = planner->destination->name;
    int64_t paced_ms = pacing_earliest(state, &planner->type->pace);

    if (outbox_current(cycle->store, name, &planner->message))
        return MAX(state->retry_ms, paced_ms);

    int64_t refused_ms = refusals_next(cycle, planner->destination, state, &planner->message);
    int64_t new_ms = new_message_due(planner);
    struct outbox_message deferred;
    int64_t deferred_ms =
        planner->type->rules.grouping == GROUPING_PER_OWNER
            ? MAX(outbox_first_deferred(cycle->store, name, &deferred), state->retry_ms)
            : INT64_MAX;
    int64_t due_ms = MAX(MIN(MIN(refused_ms, new_ms), deferred_ms), paced_ms);

    if (due_ms > cycle->now_ms)
        return due_ms;

    bool is_new = new_ms <= cycle->now_ms &&
                  (refused_ms > cycle->now_ms || refusals_give_way(state, &planner->message));
    /* What the service has put off goes last. */
    if (!is_new && refused_ms > cycle->now_ms) {
        planner->message = deferred;
        outbox_end_deferral(cycle->store, &deferred);
    }
    snprintf(state->trying, sizeof(state->trying), "%.39s",
             (is_new ? make_message(planner) : planner->message.id).text);
    state->retry_ms = MIN(state->retry_ms, cycle->now_ms);
    destinations_save(cycle->store, name, state);
    /* It is missing only if the store has failed. */
    return outbox_current(cycle->store, name, &planner->message) ? due_ms : INT64_MAX;
}

static struct attempt *post(struct planner *planner, const struct recipients *recipients)
{
    struct cycle *cycle = planner->cycle;
    struct attempt *attempt = xcalloc(1, sizeof(*attempt));
    struct event_list events = outbox_events(cycle->store, &planner->message);

    attempt->has_thread = planner->type->threads && events.count > 0 &&
                          outgoing_thread_key(&events, &attempt->thread_key);
    if (planner->type->rules.grouping == GROUPING_PER_OWNER)
        attempt->recipient = xstrdup(recipients->people[0].id);

    struct strings left_out = recipients_left_out(cycle, planner->destination);
    char *thread = attempt->has_thread ? threads_find(cycle->store, planner->destination->name,
                                                      &attempt->thread_key)
                                       : NULL;

    outgoing_prepare(cycle, planner->destination, &events);
    chain_describe_blocked(cycle, &events, planner->destination);
    /* With no events the store has failed, and the cycle will not commit. */
    if (events.count > 0)
        attempt->request = planner->type->render(&(struct post){
            .destination = planner->destination,
            .id = planner->message.id.text,
            .events = &events,
            .people = recipients->people,
            .people_count = recipients->count,
            .plain = planner->message.plain,
            .now = cycle->now,
            .thread = thread,
            .left_out = left_out,
            .is_overdue = planner->state.failures >= FAILURES_UNTIL_OVERDUE,
        });
    strings_free(&left_out);
    free(thread);
    event_list_free(&events);
    pacing_note_post(&planner->state, &planner->type->pace, cycle->now_ms);
    destinations_save(cycle->store, planner->destination->name, &planner->state);
    return attempt;
}

static struct attempt *look_up(const struct planner *planner, const char *email)
{
    struct attempt *attempt = xcalloc(1, sizeof(*attempt));

    attempt->kind =
        planner->type->rules.grouping == GROUPING_PER_OWNER ? ATTEMPT_RECIPIENT : ATTEMPT_MENTION;
    attempt->looking_up = xstrdup(email);
    attempt->request = planner->type->addressing->lookup_request(planner->destination, email);
    return attempt;
}

/* The request that the chosen message needs now. */
static struct plan prepare(struct planner *planner)
{
    struct cycle *cycle = planner->cycle;
    struct recipients recipients = recipients_of(cycle, planner->destination, &planner->message);
    bool per_owner = planner->type->rules.grouping == GROUPING_PER_OWNER;
    bool may_look_up = planner->mention_ms == UNKNOWN && cycle->now_ms >= planner->state.lookup_ms;
    struct plan plan = {.next_ms = INT64_MAX};

    if (per_owner && recipients.is_off) {
        outbox_note_answer(cycle->store, &planner->message, "its owner has turned alerts off",
                           cycle->now, 0);
        outbox_finish(cycle->store, &planner->message, FATE_DROPPED);
        plan.next_ms = cycle->now_ms;
    } else if (recipients.look_up && may_look_up) {
        plan = (struct plan){look_up(planner, recipients.look_up),
                             per_owner ? INT64_MAX : cycle->now_ms + MENTION_WAIT_MS};
    } else if (recipients.look_up && cycle->now_ms < planner->mention_ms + MENTION_WAIT_MS) {
        plan.next_ms = planner->mention_ms + MENTION_WAIT_MS;
    } else if (per_owner && recipients.count == 0) {
        give_up_no_recipient(cycle, planner->destination, &planner->message, recipients.refused);
        plan.next_ms = cycle->now_ms;
    } else {
        plan.attempt = post(planner, &recipients);
    }
    if (plan.attempt) {
        plan.attempt->message = planner->message;
        plan.attempt->message.destination = NULL;
    }
    free(recipients.people);
    return plan;
}

/* Resends give way to all that is owed. */
static struct plan plan_resend(const struct planner *planner)
{
    struct request request = {0};
    struct plan plan = {.next_ms = resend_plan(planner->cycle, planner->destination, &request)};

    if (request.body) {
        plan = (struct plan){xcalloc(1, sizeof(struct attempt)), INT64_MAX};
        *plan.attempt = (struct attempt){ATTEMPT_RESEND, .request = request};
    }
    return plan;
}

struct plan plan_next(struct cycle *cycle, const struct destination_settings *destination,
                      int64_t mention_ms)
{
    struct planner planner = {cycle, destination, destination_type_of(destination),
                              .mention_ms = mention_ms};
    struct plan plan = {.next_ms = destination->problem[0] ? INT64_MAX : cycle->now_ms};

    for (int i = 0; i < MAX_UNREACHABLE_A_CYCLE && plan.next_ms <= cycle->now_ms; i++) {
        planner.state = destinations_load(cycle->store, destination->name);
        plan.next_ms = choose_message(&planner);
        if (plan.next_ms == INT64_MAX)
            return plan_resend(&planner);
        if (plan.next_ms <= cycle->now_ms)
            plan = prepare(&planner);
    }
    return plan;
}
