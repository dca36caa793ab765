#include "daemon/deliver/plan.h"

#include "daemon/deliver/chain.h"
#include "daemon/deliver/give_up.h"
#include "daemon/deliver/login_limit.h"
#include "daemon/deliver/outgoing.h"
#include "daemon/deliver/pacing.h"
#include "daemon/deliver/recipients.h"
#include "daemon/deliver/refusals.h"
#include "daemon/destination/fitting.h"
#include "daemon/store/blocked_jobs.h"
#include "daemon/store/mail_threads.h"

enum {
    FAILURES_UNTIL_OVERDUE = 10, /* over ten minutes by default, which outlasts greylisting */
    /* Thousands of owners with no address must neither take a commit each nor hold up the loop. */
    MAX_UNREACHABLE_A_CYCLE = 100,
    CATCH_UP_WAIT_MS = 100,
};

struct planner {
    struct cycle *cycle;
    const struct destination_settings *destination;
    const struct destination_type *type;
    int64_t mention_ms;
    struct destination_state state;
    struct stored_message message;
    struct event_list events; /* of the message, if they have been read */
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

/* Owners take turns. When more messages wait than the pace will clear soon, they merge, but an
 * event that is to go alone merges only with others like it. */
static struct group_choice choose_groups(const struct planner *planner)
{
    const int64_t alone = 1 << GROUP_KIND_ALONE;
    const struct destination_type *type = planner->type;
    struct cycle *cycle = planner->cycle;
    struct group_choice choice = {.only = UNKNOWN, .kinds = INT64_MAX};

    if (type->rules.grouping == GROUPING_NONE)
        return choice;

    int64_t capacity = pacing_capacity(&planner->state, &type->pace, cycle->now_ms);
    struct due_groups due =
        groups_due(cycle->store, planner->destination->name, cycle->now_ms, capacity + 1);
    struct delivery_group first = groups_load(cycle->store, due.first, &cycle->texts);
    bool is_crowded = due.messages > capacity;

    if (type->rules.grouping == GROUPING_PER_OWNER)
        choice.owner = first.owner;
    choice.kinds = first.kind == GROUP_KIND_ALONE ? alone : INT64_MAX & ~alone;
    if (first.kind == GROUP_KIND_ALONE) {
        if (!is_crowded || !due.all_alone)
            choice.only = first.id;
    } else if (!is_crowded && first.delay != DELAY_NONE) {
        choice.only_delayed = true;
    } else if (!is_crowded) {
        choice.only = first.id;
    }
    return choice;
}

static void make_message(struct planner *planner)
{
    struct cycle *cycle = planner->cycle;
    struct stored_message *message = &planner->message;
    struct group_choice choice = choose_groups(planner);
    int64_t max_events = (int64_t)planner->type->max_events;

    if (planner->state.most_events > 0)
        max_events = MIN(max_events, planner->state.most_events);
    *message = messages_create(cycle->store, planner->destination->name);
    groups_put_in_message(cycle->store, message->destination, &choice, cycle->now_ms, message->id,
                          max_events);
    planner->events = messages_events(cycle->store, message);
    chain_list_blocked(cycle, planner->destination, message, &planner->events);
    messages_measure(cycle->store, message);
    /* Some of its events may now be named as dependants of the others. */
    if (message->size != (int64_t)planner->events.count)
        event_list_free(&planner->events);
}

/* When a new message is due. The back-off from other messages' failures delays it by no more than
 * the shortest wait between tries. */
static int64_t new_message_due(const struct planner *planner)
{
    const struct destination_state *state = &planner->state;
    const struct cycle *cycle = planner->cycle;
    int64_t due_ms = groups_next_due(cycle->store, planner->destination->name, cycle->now_ms);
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
    int64_t login_ms = login_limit_earliest(cycle, planner->destination);
    int64_t paced_ms = MAX(pacing_earliest(state, &planner->type->pace), login_ms);

    if (messages_next(cycle->store, name, MESSAGE_TRYING, &planner->message))
        return MAX(state->retry_ms, paced_ms);

    int64_t refused_ms = refusals_next(cycle, planner->destination, state, &planner->message);
    int64_t new_ms = new_message_due(planner);
    int64_t deferred_ms = INT64_MAX;
    struct stored_message deferred = {0};

    if (planner->type->rules.grouping == GROUPING_PER_OWNER &&
        messages_next(cycle->store, name, MESSAGE_DEFERRED, &deferred))
        deferred_ms = MAX(deferred.due_ms, state->retry_ms);

    int64_t due_ms = MAX(MIN(MIN(refused_ms, new_ms), deferred_ms), paced_ms);

    if (due_ms > cycle->now_ms)
        return due_ms;
    if (new_ms <= cycle->now_ms &&
        (refused_ms > cycle->now_ms || refusals_give_way(state, &planner->message))) {
        make_message(planner);
    } else {
        /* What the service has put off goes last. */
        if (refused_ms > cycle->now_ms)
            planner->message = deferred;
        planner->message.state = MESSAGE_TRYING;
        messages_save(cycle->store, &planner->message);
    }
    state->retry_ms = MIN(state->retry_ms, cycle->now_ms);
    destinations_save(cycle->store, name, state);
    return due_ms;
}

/* Makes the attempt's request. Returns false if some events did not fit, and have left the message.
 * It then has a new name, and perhaps other owners to mention. */
static bool render(struct planner *planner, const struct recipients *recipients,
                   struct attempt *attempt)
{
    struct cycle *cycle = planner->cycle;
    struct stored_message *message = &planner->message;
    struct event_list *events = &planner->events;
    struct post post = {
        .destination = planner->destination,
        .id = message->name,
        .events = events,
        .people = recipients->people,
        .people_count = recipients->count,
        .plain = message->plain,
        .now = cycle->now,
        .left_out = recipients_left_out(cycle, planner->destination),
        .is_overdue = planner->state.failures >= FAILURES_UNTIL_OVERDUE,
    };

    attempt->has_thread =
        planner->type->threads && outgoing_thread_key(events, &attempt->thread_key);
    if (attempt->has_thread)
        post.thread =
            strings_take(&cycle->texts, mail_threads_find(cycle->store, message->destination,
                                                          &attempt->thread_key));
    outgoing_prepare(cycle, planner->destination, events);
    blocked_jobs_attach(cycle->store, message, events, &cycle->texts);

    struct fit fit = fitting_render(planner->type, &post);

    strings_free(&post.left_out);
    attempt->request = fit.request;
    if (fit.kept < events->count) {
        messages_move_events(cycle->store, message, events->items + fit.kept,
                             events->count - fit.kept, UNKNOWN);
        messages_measure(cycle->store, message);
        return false;
    }
    if (fit.is_storm)
        messages_note_named(cycle->store, message, events);
    if (fit.is_storm != message->is_storm) {
        message->is_storm = fit.is_storm;
        messages_save(cycle->store, message);
    }
    return true;
}

/* NULL if the message must be prepared again. */
static struct attempt *post(struct planner *planner, const struct recipients *recipients)
{
    struct cycle *cycle = planner->cycle;

    if (planner->events.count == 0)
        planner->events = messages_events(cycle->store, &planner->message);
    /* After `queue retry`, a group may hold only what a pruned event's words had named. */
    if (planner->events.count == 0) {
        messages_note_answer(cycle->store, &planner->message, "retention has removed its alert",
                             cycle->now);
        messages_end(cycle->store, &planner->message, MESSAGE_DROPPED);
        return NULL;
    }

    struct attempt *attempt = xcalloc(1, sizeof(*attempt));

    if (!render(planner, recipients, attempt)) {
        attempt_destroy(attempt);
        return NULL;
    }
    if (planner->type->rules.grouping == GROUPING_PER_OWNER)
        attempt->recipient = xstrdup(recipients->people[0].id);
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

/* What happened while the daemon was stopped may have made a warning's `scancel` wrong, or may
 * show that a suspect node is not at fault. A restored state may not even know the warning's job.
 */
static bool awaits_captures(struct planner *planner)
{
    const int64_t kinds =
        LIVE_JOB_WARNINGS | EVENT_BIT(EVENT_ARRAY_DOOMED) | EVENT_BIT(EVENT_NODE_SUSPECT);

    if (!planner->cycle->is_catching_up)
        return false;
    if (planner->events.count == 0)
        planner->events = messages_events(planner->cycle->store, &planner->message);
    for (size_t i = 0; i < planner->events.count; i++)
        if (event_kind_in(planner->events.items[i]->kind, kinds))
            return true;
    return false;
}

/* The request that the chosen message needs now. */
static struct plan prepare(struct planner *planner)
{
    struct cycle *cycle = planner->cycle;
    struct recipients recipients = recipients_of(cycle, planner->destination, &planner->message);
    bool per_owner = planner->type->rules.grouping == GROUPING_PER_OWNER;
    bool may_look_up = planner->mention_ms == UNKNOWN && cycle->now_ms >= planner->state.lookup_ms;
    struct plan plan = {.next_ms = cycle->now_ms};

    if (per_owner && recipients.is_off) {
        messages_note_answer(cycle->store, &planner->message, "its owner has turned alerts off",
                             cycle->now);
        messages_end(cycle->store, &planner->message, MESSAGE_DROPPED);
    } else if (recipients.look_up && may_look_up) {
        plan = (struct plan){look_up(planner, recipients.look_up),
                             per_owner ? INT64_MAX : cycle->now_ms + MENTION_WAIT_MS};
    } else if (recipients.look_up && cycle->now_ms < planner->mention_ms + MENTION_WAIT_MS) {
        plan.next_ms = planner->mention_ms + MENTION_WAIT_MS;
    } else if (recipients.refused && !planner->destination->fallback) {
        /* The address is left alone for a while, and then these are tried together. */
        messages_dissolve(
            cycle->store, &planner->message,
            people_expiry_ms(cycle->store, planner->destination->name, recipients.refused));
    } else if (per_owner && recipients.count == 0) {
        give_up_no_recipient(cycle, planner->destination, &planner->message, recipients.refused);
    } else if (awaits_captures(planner)) {
        plan.next_ms = cycle->now_ms + CATCH_UP_WAIT_MS;
    } else if ((plan.attempt = post(planner, &recipients))) {
        plan.next_ms = INT64_MAX;
    }
    if (plan.attempt) {
        plan.attempt->message = planner->message;
        plan.attempt->message.destination = NULL;
    }
    free(recipients.people);
    return plan;
}

/* Resends give way to all that is owed. They are frequent at first, while the service may not yet
 * have told anyone. */
static struct plan plan_resend(const struct planner *planner)
{
    struct cycle *cycle = planner->cycle;
    const struct destination_settings *destination = planner->destination;
    struct stored_message sent;

    if (!planner->type->resends ||
        !messages_next(cycle->store, destination->name, MESSAGE_TO_RESEND, &sent))
        return (struct plan){.next_ms = INT64_MAX};
    if (sent.due_ms > cycle->now_ms)
        return (struct plan){.next_ms = sent.due_ms};

    int64_t age_ms = cycle->now_ms - sent.since_ms;
    int64_t interval_ms = MIN(MAX(age_ms / 4, FIRST_RESEND_MS), 15 * MINUTE_MS);
    struct event_list events = {0};

    if (age_ms < destination->firing_for_ms)
        events = messages_events(cycle->store, &sent);
    if (events.count == 0) {
        messages_move_resend(cycle->store, &sent, UNKNOWN);
        return (struct plan){.next_ms = cycle->now_ms};
    }

    struct attempt *attempt = xcalloc(1, sizeof(*attempt));

    outgoing_prepare(cycle, destination, &events);
    attempt->kind = ATTEMPT_RESEND;
    attempt->request = planner->type->render(
        &(struct post){destination, sent.name, &events, .now = sent.answered_at});
    messages_move_resend(cycle->store, &sent, cycle->now_ms + interval_ms);
    event_list_free(&events);
    return (struct plan){attempt, INT64_MAX};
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
        event_list_free(&planner.events);
    }
    return plan;
}
