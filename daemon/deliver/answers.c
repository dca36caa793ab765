#include "deliver/answers.h"

#include <inttypes.h>

#include "common/text.h"
#include "deliver/fault.h"
#include "deliver/pacing.h"
#include "store/counters.h"
#include "store/faults.h"
#include "store/people.h"

enum {
    UNSURE_ATTEMPTS = 4,
    SPLITS_BEFORE_PLAIN = 2,
    LOSSES_WORTH_AN_ALERT = 5,
};

/* A reload may have replaced the URL that asked us to wait. */
#define LONGEST_HOLD_AFTER_RELOAD_MS MINUTE_MS
#define PERSON_KNOWN_MS DAY_MS
#define PERSON_UNKNOWN_MS HOUR_MS
#define LOOKUP_PAUSE_MS (5 * MINUTE_MS)

/* An answer that is being applied. */
struct answered {
    struct cycle *cycle;
    const struct destination_settings *destination;
    struct destination_state state;
    struct outbox_message message;
    const struct answer *answer;
};

/* "job 242645", or "12 events". */
static struct label describe(struct cycle *cycle, const struct outbox_message *message)
{
    struct label label = label_printf("%" PRId64 " events", message->size);
    struct event_list events =
        message->size == 1 ? outbox_events(cycle->store, message) : (struct event_list){0};

    if (events.count == 1) {
        const struct event *event = events.items[0];
        const char *kind = event_kinds[event->kind].name;

        label = event_has_job(event)
                    ? label_printf("job %s (%s)", snapshot_label(&event->snapshot).text, kind)
                    : label_printf("%.40s (%s)", event->subject, kind);
    }
    event_list_free(&events);
    return label;
}

static void note_given_up(struct cycle *cycle, const char *destination)
{
    struct destination_state state = destinations_load(cycle->store, destination);

    state.given_up_at = cycle->now;
    if (++state.losses == LOSSES_WORTH_AN_ALERT && state.configured) {
        struct event_text text = {
            .summary = cycle_printf(cycle, "destination %s is losing alerts", destination),
            .hints = cycle_printf(cycle,
                                  "The last %d were all given up. Run jobherald status to see why.",
                                  LOSSES_WORTH_AN_ALERT)};

        fault_begin(cycle, EVENT_DESTINATION_BLOCKED, NULL, destination, text);
    }
    destinations_save(cycle->store, destination, &state);
}

static void give_up(struct cycle *cycle, const struct outbox_message *message, const char *why)
{
    cycle_error(cycle, "destination %s: gave up on %s: %s", message->destination,
                describe(cycle, message).text, why);
    outbox_finish(cycle->store, message, FATE_GIVEN_UP);
    note_given_up(cycle, message->destination);
}

static void pass_on(struct cycle *cycle, const struct destination_settings *destination,
                    const struct outbox_message *message, const char *why)
{
    const char *answer = destination->fallback
                             ? cycle_printf(cycle, "%s; passed to %s", why, destination->fallback)
                             : why;

    outbox_note_attempt(cycle->store, message, answer, cycle->now);
    if (destination->fallback) {
        cycle_warning(cycle, "destination %s: %s: %s", destination->name,
                      describe(cycle, message).text, answer);
        outbox_forward(cycle->store, message, destination->fallback, cycle->now_ms);
        outbox_finish(cycle->store, message, FATE_PASSED_ON);
    } else {
        give_up(cycle, message, why);
    }
}

void answers_no_recipient(struct cycle *cycle, const struct destination_settings *destination,
                          const struct outbox_message *message)
{
    struct strings owners = outbox_owners(cycle->store, message, false);
    const struct addressing *words = destination_type_of(destination)->addressing;

    pass_on(cycle, destination, message,
            cycle_printf(cycle, "no %s is known for %s (set %s in a [user] section)",
                         words->recipient, owners.count > 0 ? owners.items[0] : "the owner",
                         words->user_keys));
    strings_free(&owners);
}

/* The service answers, so the next message need not wait. Only `accepted` proves it well. */
static void mark_reachable(struct answered *answered, bool accepted)
{
    const char *name = answered->destination->name;

    if (accepted) {
        fault_end(answered->cycle, EVENT_DESTINATION_BLOCKED, NULL, name,
                  cycle_printf(answered->cycle, "destination %s takes alerts again", name));
        answered->state.losses = 0;
    }
    answered->state.blocked = 0;
    answered->state.failures = 0;
    answered->state.retry_ms = 0;
}

static void retry_later(struct answered *answered)
{
    const struct answer *answer = answered->answer;
    struct destination_state *state = &answered->state;
    /* The moment is as good as a random number, to spread the retries of several daemons. */
    double chance = (double)(hash_bytes(&answered->cycle->now_ms, sizeof(int64_t)) % 1001) / 1000;
    int64_t wait_ms = pacing_backoff(answered->destination, ++state->failures, chance);

    if (answer->retry_after_ms > 0) {
        wait_ms = MAX(answer->retry_after_ms, answered->destination->retry_min_ms);
        state->hold_ms = answered->cycle->now_ms + answer->retry_after_ms;
    }
    state->retry_ms = answered->cycle->now_ms + wait_ms;
    /* A long outage logs ever more rarely. */
    if ((state->failures & (state->failures - 1)) == 0)
        cycle_warning(answered->cycle,
                      "destination %s: %s; attempt %" PRId64 " failed, next in %s. %s",
                      answered->destination->name, answer->text, state->failures,
                      duration_label((wait_ms + SECOND_MS - 1) / SECOND_MS).text, state->remedy);
}

static void block(struct answered *answered)
{
    const struct destination_settings *destination = answered->destination;
    int64_t wait_ms = pacing_probe_interval(destination);
    struct event_text text = {
        .summary = cycle_printf(answered->cycle, "destination %s is blocked: %s", destination->name,
                                answered->answer->text),
        .hints = cycle_printf(
            answered->cycle,
            "%s%sIts alerts are kept for %s. It is tried every %s, and at once on a reload.",
            answered->state.remedy, answered->state.remedy[0] ? "\n" : "",
            duration_label(destination->give_up_after_ms / SECOND_MS).text,
            duration_label(wait_ms / SECOND_MS).text)};

    if (answered->state.blocked && answered->state.retry_ms == 0)
        cycle_error(answered->cycle, "destination %s is still blocked: %s. %s", destination->name,
                    answered->answer->text, answered->state.remedy);
    answered->state.blocked = 1;
    answered->state.failures++;
    answered->state.retry_ms = answered->cycle->now_ms + wait_ms;
    fault_begin(answered->cycle, EVENT_DESTINATION_BLOCKED, NULL, destination->name, text);
}

/* Split, then plain, then split on until only the event at fault is left to give up. */
static void handle_rejection(struct answered *answered)
{
    struct cycle *cycle = answered->cycle;
    const struct outbox_message *message = &answered->message;
    bool can_be_plain = answered->destination->type->grouping != GROUPING_NONE && !message->plain;
    bool split = message->size > 1 && (!can_be_plain || message->splits < SPLITS_BEFORE_PLAIN);

    if (!split && !can_be_plain) {
        give_up(cycle, message, answered->answer->text);
        return;
    }
    cycle_warning(cycle, "destination %s rejected %s: %s; trying it %s", message->destination,
                  describe(cycle, message).text, answered->answer->text,
                  split ? "in two parts" : "as plain text");
    if (split)
        outbox_split(cycle->store, message);
    else
        outbox_make_plain(cycle->store, message);
}

static void update_destination(struct answered *answered, enum answer_verdict verdict)
{
    struct destination_state *state = &answered->state;
    const struct answer *answer = answered->answer;

    snprintf(state->answer, sizeof(state->answer), "%s", answer->text);
    snprintf(state->remedy, sizeof(state->remedy), "%s",
             answer->remedy && verdict != VERDICT_ACCEPTED ? answer->remedy : "");
    state->answered_at = answered->cycle->now;
    if (verdict == VERDICT_RETRY || verdict == VERDICT_UNSURE)
        retry_later(answered);
    else if (verdict == VERDICT_BLOCKED)
        block(answered);
    else
        mark_reachable(answered, verdict == VERDICT_ACCEPTED);
    if (verdict == VERDICT_ACCEPTED)
        state->accepted_at = answered->cycle->now;
    else
        counters_add(answered->cycle->store, COUNTER_FAILED_POSTS, answered->destination->name, 1);
    destinations_save(answered->cycle->store, answered->destination->name, state);
}

static void update_message(struct answered *answered, enum answer_verdict verdict)
{
    struct cycle *cycle = answered->cycle;
    const struct outbox_message *message = &answered->message;

    if (verdict == VERDICT_NO_RECIPIENT) {
        pass_on(cycle, answered->destination, message, answered->answer->text);
        return;
    }
    outbox_note_attempt(cycle->store, message, answered->answer->text, cycle->now);
    if (verdict == VERDICT_BAD_MESSAGE)
        handle_rejection(answered);
    if (verdict != VERDICT_ACCEPTED)
        return;
    if (!destination_type_of(answered->destination)->transport->prints)
        cycle_note(cycle, "destination %s: sent %s: %s", message->destination,
                   describe(cycle, message).text, answered->answer->text);
    outbox_finish(cycle->store, message, FATE_SENT);
}

/* Returns true if that settles it, and the message itself can go next. */
static bool apply_lookup(struct answered *answered, const struct attempt *attempt,
                         enum answer_verdict verdict)
{
    struct cycle *cycle = answered->cycle;
    bool found = verdict == VERDICT_ACCEPTED;
    bool failed = !found && verdict != VERDICT_NO_RECIPIENT && verdict != VERDICT_BAD_MESSAGE;

    if (failed && answered->destination->type->grouping == GROUPING_PER_OWNER)
        return false;
    if (answered->destination->type->grouping == GROUPING_PER_OWNER) {
        mark_reachable(answered, answered->state.blocked);
        destinations_save(cycle->store, answered->destination->name, &answered->state);
    }
    /* A channel's alert does not wait for its mention. */
    if (failed)
        cycle_warning(cycle, "destination %s: cannot look up an owner to mention: %s",
                      answered->destination->name, answered->answer->text);
    people_save(cycle->store, answered->destination->name, attempt->looking_up,
                found ? attempt->found_id.text : "",
                cycle->now_ms + (found    ? PERSON_KNOWN_MS
                                 : failed ? LOOKUP_PAUSE_MS
                                          : PERSON_UNKNOWN_MS));
    return true;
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
    enum answer_verdict verdict = attempt->answer.verdict;

    answered.message.destination = destination->name;
    if (verdict == VERDICT_UNSURE && answered.message.attempts + 1 >= UNSURE_ATTEMPTS)
        verdict = VERDICT_BAD_MESSAGE;
    if (!attempt->looking_up)
        pacing_note_answer(&answered.state, &destination_type_of(destination)->pace,
                           &attempt->answer, cycle->now_ms);
    else if (apply_lookup(&answered, attempt, verdict))
        return;
    update_destination(&answered, verdict);
    update_message(&answered, verdict);
}

static void abandon(struct cycle *cycle, const char *destination, int64_t before_ms,
                    const char *why)
{
    int64_t count =
        outbox_abandon(cycle->store, destination, before_ms, FATE_GIVEN_UP, why, cycle->now);

    if (count == 0)
        return;
    cycle_error(cycle, "destination %s: gave up on %" PRId64 " event%s: %s", destination, count,
                text_plural(count), why);
    note_given_up(cycle, destination);
}

void answers_expire(struct cycle *cycle, const struct destination_settings *destination)
{
    struct label why = label_printf("not delivered within give_up_after (%s)",
                                    duration_label(destination->give_up_after_ms / SECOND_MS).text);

    abandon(cycle, destination->name, MAX(cycle->now_ms - destination->give_up_after_ms, 0),
            why.text);
}

static void reconfigure(struct cycle *cycle, const char *name)
{
    const struct destination_settings *destination =
        settings_find_destination(cycle->settings, name);

    if (!destination)
        abandon(cycle, name, INT64_MAX, "the destination was removed from the settings");

    struct destination_state state = destinations_load(cycle->store, name);
    const char *type = destination ? destination->type->name : state.type;

    if (strcmp(type, state.type) != 0) {
        outbox_dissolve(cycle->store, name);
        snprintf(state.type, sizeof(state.type), "%s", type);
    }
    /* With nothing to try it with, a block cannot be known to last. The next post ends its fault.
     */
    if (outbox_length(cycle->store, name) == 0)
        state.blocked = 0;
    if (!destination)
        faults_close(cycle->store, name, EVENT_DESTINATION_BLOCKED);
    state.configured = destination != NULL;
    state.failures = MIN(state.failures, 1);
    state.losses = 0;
    state.retry_ms = 0;
    state.hold_ms = MIN(state.hold_ms, cycle->now_ms + LONGEST_HOLD_AFTER_RELOAD_MS);
    destinations_save(cycle->store, name, &state);
    people_forget(cycle->store, name);
}

void answers_reconfigure(struct cycle *cycle)
{
    struct strings names = destinations_names(cycle->store);

    for (size_t i = 0; i < cycle->settings->destination_count; i++)
        strings_add_new(&names, cycle->settings->destinations[i].name);
    for (size_t i = 0; i < names.count; i++)
        reconfigure(cycle, names.items[i]);
    strings_free(&names);
}
