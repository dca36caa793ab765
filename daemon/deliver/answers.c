#include "daemon/deliver/answers.h"

#include <inttypes.h>

#include "common/base/hash.h"
#include "daemon/deliver/fault.h"
#include "daemon/deliver/give_up.h"
#include "daemon/deliver/pacing.h"
#include "daemon/deliver/refusals.h"
#include "daemon/store/destinations.h"
#include "daemon/store/mail_threads.h"
#include "daemon/store/meta.h"

#define PERSON_KNOWN_MS DAY_MS
#define PERSON_UNKNOWN_MS HOUR_MS
/* A mail server may ban whoever keeps writing to a dead address. */
#define PERSON_REFUSED_MS (6 * HOUR_MS)

/* An answer that is being applied. */
struct answered {
    struct cycle *cycle;
    const struct destination_settings *destination;
    struct destination_state state;
    struct stored_message message;
    const struct answer *answer;
};

/* The service answers, so the next message need not wait. Only `accepted` proves it well. */
static void mark_reachable(struct answered *answered, bool accepted)
{
    const char *name = answered->destination->name;

    if (accepted) {
        fault_end(answered->cycle, EVENT_DESTINATION_BLOCKED, NULL, name,
                  cycle_printf(answered->cycle, "destination %s takes alerts again", name));
        answered->state.losses = 0;
        answered->state.penalty_ms = 0;
        answered->state.accepted_at = answered->cycle->now;
    }
    answered->state.accepted_by = accepted ? answered->state.answers : 0;
    answered->state.blocked = 0;
    answered->state.failures = 0;
    answered->state.retry_ms = 0;
}

/* The wait after `failures` in a row, unless the service names one. */
static int64_t wait_after(const struct answered *answered, int64_t failures)
{
    /* The moment is as good as a random number, to spread the retries of several daemons. */
    double chance = (double)(hash_bytes(&answered->cycle->now_ms, sizeof(int64_t)) % 1001) / 1000;

    if (answered->answer->penalty.least_ms > 0)
        return MAX(answered->state.hold_ms - answered->cycle->now_ms,
                   answered->destination->retry_min_ms);
    if (answered->answer->retry_after_ms > 0)
        return MAX(answered->answer->retry_after_ms, answered->destination->retry_min_ms);
    return pacing_backoff(answered->destination, failures, chance);
}

/* A long outage logs ever more rarely. */
static bool is_worth_logging(int64_t failures)
{
    return (failures & (failures - 1)) == 0;
}

static void retry_later(struct answered *answered)
{
    struct destination_state *state = &answered->state;
    int64_t wait_ms = wait_after(answered, state->failures);

    state->retry_ms = answered->cycle->now_ms + wait_ms;
    if (is_worth_logging(state->failures))
        cycle_warning(answered->cycle,
                      "destination %s: %s; attempt %" PRId64 " failed, next in %s. %s",
                      answered->destination->name, answered->answer->text, state->failures,
                      duration_label((wait_ms + SECOND_MS - 1) / SECOND_MS).text, state->remedy);
}

/* `wait_ms` is the longest between tries. */
static void block(struct answered *answered, int64_t wait_ms)
{
    const struct destination_settings *destination = answered->destination;
    struct event_text text = {
        .summary = cycle_printf(answered->cycle, "destination %s is blocked: %s", destination->name,
                                answered->answer->text),
        .hints = cycle_printf(
            answered->cycle,
            "%s%sIts alerts are kept for %s. It is tried every %s, and at once on a reload.",
            answered->state.remedy, answered->state.remedy[0] ? "\n" : "",
            duration_label(destination->give_up_after_ms / SECOND_MS).text,
            duration_label((wait_ms + SECOND_MS - 1) / SECOND_MS).text)};

    answered->state.blocked = 1;
    fault_begin(answered->cycle, EVENT_DESTINATION_BLOCKED, NULL, destination->name, text);
}

static void probe_later(struct answered *answered)
{
    int64_t wait_ms = pacing_probe_interval(answered->destination);

    if (answered->state.blocked && answered->state.retry_ms == 0)
        cycle_error(answered->cycle, "destination %s is still blocked: %s. %s",
                    answered->destination->name, answered->answer->text, answered->state.remedy);
    answered->state.retry_ms = answered->cycle->now_ms + wait_ms;
    block(answered, wait_ms);
}

/* The destination goes on with other owners. Returns true if this message has waited too long. */
static bool defer(struct answered *answered)
{
    struct cycle *cycle = answered->cycle;
    struct stored_message *message = &answered->message;
    int64_t give_up_ms = answered->destination->give_up_after_ms;

    mark_reachable(answered, false);
    if (message->since_ms == UNKNOWN)
        message->since_ms = cycle->now_ms;
    if (cycle->now_ms - message->owed_ms >= give_up_ms &&
        cycle->now_ms - message->since_ms >= give_up_trial_ms(give_up_ms))
        return true;
    message->state = MESSAGE_DEFERRED;
    message->due_ms = cycle->now_ms + wait_after(answered, message->attempts);
    message->refused_by = UNKNOWN;
    message->was_set_aside = false;
    messages_save(cycle->store, message);
    messages_defer_together(cycle->store, message);
    if (is_worth_logging(message->attempts))
        cycle_warning(cycle, "destination %s put off %s: %s; other owners go first",
                      answered->destination->name, describe_message(cycle, &answered->message).text,
                      answered->answer->text);
    return false;
}

static void note_answer(struct answered *answered)
{
    struct destination_state *state = &answered->state;
    const struct answer *answer = answered->answer;
    bool accepted = answer->verdict == VERDICT_ACCEPTED;

    snprintf(state->answer, sizeof(state->answer), "%s", answer->text);
    snprintf(state->remedy, sizeof(state->remedy), "%s",
             answer->remedy && !accepted ? answer->remedy : "");
    state->answered_at = answered->cycle->now;
    state->answers++;
    state->login_limit = answer->login_limit;
    if (accepted)
        return;
    state->failures++;
    if (answer->retry_after_ms > 0)
        state->hold_ms = answered->cycle->now_ms + answer->retry_after_ms;
    if (answer->penalty.least_ms > 0)
        pacing_penalise(state, answered->destination, answer->penalty, answered->cycle->now_ms);
    counters_add(answered->cycle->store, COUNTER_FAILED_POSTS, answered->destination->name, 1);
}

/* Returns true if the message cannot be delivered here. */
static bool update_destination(struct answered *answered)
{
    struct destination_state *state = &answered->state;
    enum answer_verdict verdict = answered->answer->verdict;

    note_answer(answered);
    answered->message.attempts++;
    messages_note_answer(answered->cycle->store, &answered->message, answered->answer->text,
                         answered->cycle->now);
    if (refusals_include(state, &answered->message, answered->answer)) {
        bool at_fault = refusals_apply(answered->cycle, answered->destination, state,
                                       &answered->message, answered->answer);

        messages_save(answered->cycle->store, &answered->message);
        if (refusals_block(state, answered->cycle->now_ms))
            block(answered, pacing_within_limits(answered->destination, INT64_MAX));
        return at_fault;
    }
    refusals_end(state);
    messages_save(answered->cycle->store, &answered->message);
    if (verdict == VERDICT_RECIPIENT_LATER)
        return defer(answered);
    if (verdict == VERDICT_RETRY || verdict == VERDICT_UNSURE)
        retry_later(answered);
    else if (verdict == VERDICT_BLOCKED)
        probe_later(answered);
    else
        mark_reachable(answered, verdict == VERDICT_ACCEPTED);
    return verdict == VERDICT_NO_RECIPIENT;
}

/* A program that is too slow for a post gets smaller ones. They grow again while it is quick, but
 * slowly, because each overshoot costs two timeouts: one timeout may be a lost answer, so that post
 * is first tried again as it is. */
static void adapt_size(struct answered *answered, const struct attempt *attempt)
{
    struct destination_state *state = &answered->state;
    const struct stored_message *message = &answered->message;
    struct cycle *cycle = answered->cycle;
    bool was_quick = cycle->now_ms - state->last_post_ms < answered->destination->timeout_ms / 3;

    if (attempt->has_timed_out && message->attempts > 0 && message->size > 1) {
        state->most_events = MAX(message->size / 4, 1);
        messages_dissolve(cycle->store, message, UNKNOWN);
        cycle_warning(
            cycle, "destination %s is too slow for a post of %" PRId64 " events; trying %" PRId64,
            message->destination, message->size, state->most_events);
    } else if (attempt->answer.verdict == VERDICT_ACCEPTED && was_quick &&
               message->size == state->most_events) {
        state->most_events++;
    }
}

static void finish_accepted(struct answered *answered, const struct attempt *attempt)
{
    struct stored_message *message = &answered->message;
    struct cycle *cycle = answered->cycle;

    if (!destination_type_of(answered->destination)->transport->prints)
        cycle_note(cycle, "destination %s: sent %s: %s", message->destination,
                   describe_message(cycle, message).text, answered->answer->text);
    if (attempt->has_thread)
        mail_threads_begin(cycle->store, message->destination, &attempt->thread_key, message->name,
                           cycle->now);
    if (destination_type_of(answered->destination)->resends) {
        message->since_ms = cycle->now_ms;
        message->due_ms = cycle->now_ms + FIRST_RESEND_MS;
        messages_end(cycle->store, message, MESSAGE_TO_RESEND);
    } else {
        messages_end(cycle->store, message, MESSAGE_SENT);
    }
    if (message->was_set_aside)
        messages_dissolve_all(cycle->store, message->destination);
}

/* Only a look-up that was answered tells anything of the owner. Returns true if this one was. */
static bool save_person(const struct answered *answered, const struct attempt *attempt)
{
    bool found = attempt->answer.verdict == VERDICT_ACCEPTED;

    if (!found && attempt->answer.verdict != VERDICT_NO_RECIPIENT)
        return false;
    people_save(answered->cycle->store, answered->destination->name, attempt->looking_up,
                found ? attempt->found_id.text : "",
                answered->cycle->now_ms + (found ? PERSON_KNOWN_MS : PERSON_UNKNOWN_MS));
    return true;
}

/* Returns true if the look-up of the owner was answered, so that the message can go next. */
static bool apply_recipient(struct answered *answered, const struct attempt *attempt)
{
    if (!save_person(answered, attempt))
        return false;
    /* No post will follow to show that the service answers again. */
    if (attempt->answer.verdict == VERDICT_NO_RECIPIENT && answered->state.failures > 0) {
        mark_reachable(answered, answered->state.blocked);
        answered->state.accepted_by = 0;
        destinations_save(answered->cycle->store, answered->destination->name, &answered->state);
    }
    return true;
}

static void apply_mention(struct answered *answered, const struct attempt *attempt)
{
    struct destination_state *state = &answered->state;

    state->lookup_failures = save_person(answered, attempt) ? 0 : state->lookup_failures + 1;
    if (state->lookup_failures == 0)
        return;
    state->lookup_ms = answered->cycle->now_ms + wait_after(answered, state->lookup_failures);
    if (is_worth_logging(state->lookup_failures))
        cycle_warning(answered->cycle, "destination %s: cannot look up an owner to mention: %s",
                      answered->destination->name, answered->answer->text);
}

static void remember_refused(struct cycle *cycle, const struct destination_settings *destination,
                             const struct attempt *attempt, bool undeliverable)
{
    const char *address = undeliverable && attempt->answer.blames_recipient
                              ? attempt->recipient
                              : attempt->answer.left_out;

    if (!address || !*address)
        return;
    people_save(cycle->store, destination->name, address, "", cycle->now_ms + PERSON_REFUSED_MS);
    cycle_warning(cycle, "destination %s: %s is left out for %s, or until a reload",
                  destination->name, address, duration_label(PERSON_REFUSED_MS / SECOND_MS).text);
}

void answers_apply(struct cycle *cycle, const struct destination_settings *destination,
                   const struct attempt *attempt)
{
    struct answered answered = {
        .cycle = cycle,
        .destination = destination,
        .state = destinations_load(cycle->store, destination->name),
        .message = attempt->message,
        .answer = &attempt->answer,
    };
    bool undeliverable = false;

    answered.message.destination = destination->name;
    if (attempt->kind == ATTEMPT_RESEND ||
        (attempt->kind == ATTEMPT_RECIPIENT && apply_recipient(&answered, attempt)))
        return;
    if (destination->type->grouping == GROUPING_NONE)
        adapt_size(&answered, attempt);
    if (attempt->kind == ATTEMPT_POST)
        pacing_note_answer(&answered.state, &destination_type_of(destination)->pace,
                           &attempt->answer, cycle->now_ms);
    if (attempt->kind == ATTEMPT_MENTION)
        apply_mention(&answered, attempt);
    else
        undeliverable = update_destination(&answered);
    destinations_save(cycle->store, destination->name, &answered.state);

    remember_refused(cycle, destination, attempt, undeliverable);
    if (undeliverable)
        give_up_or_pass_on(cycle, destination, &answered.message, attempt->answer.text);
    else if (attempt->kind == ATTEMPT_POST && attempt->answer.verdict == VERDICT_ACCEPTED)
        finish_accepted(&answered, attempt);
}
