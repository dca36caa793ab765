#include "daemon/deliver/refusals.h"

#include "daemon/deliver/give_up.h"
#include "daemon/deliver/pacing.h"

enum {
    /* Answers in a row that count as a refusal, if each may be about the message. */
    DOUBTFUL_RETRIES = 10,
    DOUBTFUL_OTHERS = 3,

    SPLITS_BEFORE_PLAIN = 2,
    /* Enough to reach one event of the largest digest. Later ones wait for the back-off. */
    QUICK_REFUSALS = 20,
};

#define REFUSING_BLOCKS_MS (6 * SECOND_MS)

bool refusals_include(struct destination_state *state, const struct stored_message *message,
                      const struct answer *answer)
{
    if (answer->verdict != VERDICT_UNSURE && !answer->may_be_message) {
        state->doubts = 0;
        return answer->verdict == VERDICT_BAD_MESSAGE;
    }
    return state->refusing_ms != 0 || message->refused_by != UNKNOWN ||
           ++state->doubts >=
               (answer->verdict == VERDICT_RETRY ? DOUBTFUL_RETRIES : DOUBTFUL_OTHERS);
}

/* True if the destination has accepted a message since it refused this one, and has done nothing
 * else since then but refuse a few. */
static bool is_suspect(const struct destination_state *state, const struct stored_message *message)
{
    return message->refused_by != UNKNOWN && message->refused_by < state->accepted_by &&
           state->failures == state->refusals && state->refusals <= QUICK_REFUSALS;
}

/* The wait is as long as the refusals have lasted so far, so it doubles with each. */
static int64_t back_off_until(const struct destination_settings *destination,
                              const struct destination_state *state)
{
    int64_t lasted_ms = state->refusing_ms ? state->last_post_ms - state->refusing_ms : 0;

    return state->last_post_ms + pacing_within_limits(destination, lasted_ms);
}

/* Replaces the message by two halves, each with a new name. */
static void split_in_two(struct cycle *cycle, struct stored_message *message)
{
    /* `queue drop` may have ended it while it was in flight. */
    if (messages_state(cycle->store, message->id) >= MESSAGE_FIRST_ENDED)
        return;

    struct event_list events = messages_events(cycle->store, message);
    struct stored_message second = *message;
    size_t half = events.count / 2;

    second.id = messages_create(cycle->store, message->destination).id;
    message->state = second.state = MESSAGE_SPLIT;
    message->splits = ++second.splits;
    messages_move_events(cycle->store, message, events.items + half, events.count - half,
                         second.id);
    messages_measure(cycle->store, message);
    messages_measure(cycle->store, &second);
    event_list_free(&events);
}

bool refusals_apply(struct cycle *cycle, const struct destination_settings *destination,
                    struct destination_state *state, struct stored_message *message,
                    const struct answer *answer)
{
    bool can_be_plain = destination->type->grouping != GROUPING_NONE && !message->plain;
    bool split = message->size > 1 && (!can_be_plain || message->splits < SPLITS_BEFORE_PLAIN);
    bool alone = !split && !can_be_plain;

    state->refusals++;
    state->doubts = 0;
    state->refused_new |= message->refused_by == UNKNOWN;
    state->refusing_ms = state->refusing_ms ? state->refusing_ms : cycle->now_ms;
    state->last_post_ms = cycle->now_ms;
    state->retry_ms = 0;
    if (alone && is_suspect(state, message)) {
        state->refusing_ms = state->refused_new = 0;
        return true;
    }

    const char *next_try = "as plain text";

    if (split)
        next_try = "in two parts";
    else if (alone)
        next_try = "again later, after the others";
    if (!message->was_set_aside)
        cycle_warning(cycle, "destination %s rejected %s: %s; trying it %s", destination->name,
                      describe_message(cycle, message).text, answer->text, next_try);
    if (!split && !alone) {
        message->plain = true;
        return false;
    }
    message->refused_by = state->answers;
    if (split) {
        split_in_two(cycle, message);
    } else {
        /* It is no longer plain, as the refusal may have had nothing to do with its form. */
        message->state = MESSAGE_SET_ASIDE;
        message->was_set_aside = true;
        message->plain = false;
    }
    if (answer->verdict != VERDICT_BAD_MESSAGE || state->refusals > QUICK_REFUSALS)
        state->retry_ms = back_off_until(destination, state);
    return false;
}

void refusals_end(struct destination_state *state)
{
    state->refusals = state->refusing_ms = state->refused_new = 0;
}

bool refusals_block(const struct destination_state *state, int64_t now_ms)
{
    return state->refused_new && now_ms - state->refusing_ms >= REFUSING_BLOCKS_MS;
}

int64_t refusals_next(struct cycle *cycle, const struct destination_settings *destination,
                      const struct destination_state *state, struct stored_message *message)
{
    struct stored_message aside;
    bool any_aside = messages_next(cycle->store, destination->name, MESSAGE_SET_ASIDE, &aside);
    bool suspect = any_aside && is_suspect(state, &aside);

    if (!suspect && messages_next(cycle->store, destination->name, MESSAGE_SPLIT, message))
        return state->retry_ms;
    if (!any_aside)
        return INT64_MAX;
    *message = aside;
    return suspect ? state->retry_ms : back_off_until(destination, state);
}

bool refusals_give_way(const struct destination_state *state, const struct stored_message *message)
{
    /* While refusals are slow to try, new events have the better chance. */
    return state->retry_ms > 0 || (message->was_set_aside && !is_suspect(state, message));
}
