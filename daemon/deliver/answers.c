#include "deliver/answers.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/text.h"
#include "deliver/fault.h"
#include "deliver/pacing.h"
#include "store/health.h"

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

/* An answer that is being recorded. */
struct outcome {
    struct turn *turn;
    const struct destination_settings *destination;
    struct destination_state state;
    struct outgoing message;
    const struct answer *answer;
    double chance;
};

/* "job 242645", or "12 events". */
static struct label describe(struct turn *turn, const struct outgoing *message)
{
    struct label label = label_printf("%" PRId64 " events", message->size);
    struct event_list events =
        message->size == 1 ? outbox_events(turn->store, message) : (struct event_list){0};

    if (events.count == 1) {
        const struct event *event = events.items[0];
        const char *kind = event_kind_name(event->kind);

        label = event_has_job(event)
                    ? label_printf("job %s (%s)", snapshot_label(&event->snapshot).text, kind)
                    : label_printf("%.40s (%s)", event->subject, kind);
    }
    event_list_free(&events);
    return label;
}

static void note_given_up(struct turn *turn, const char *destination)
{
    struct destination_state state = destinations_load(turn->store, destination);

    state.given_up_at = turn->now;
    if (++state.losses == LOSSES_WORTH_AN_ALERT && state.configured) {
        char *detail = xasprintf("destination %s is losing alerts\nThe last %d were all given up. "
                                 "Run jobherald status to see why.",
                                 destination, LOSSES_WORTH_AN_ALERT);

        episode_begin(turn, EVENT_DESTINATION_BLOCKED, NULL, destination, detail);
        free(detail);
    }
    destinations_save(turn->store, destination, &state);
}

static void give_up(struct turn *turn, const struct outgoing *message, const char *why)
{
    turn_error(turn, "destination %s: gave up on %s: %s", message->destination,
               describe(turn, message).text, why);
    outbox_finish(turn->store, message, FATE_GIVEN_UP);
    note_given_up(turn, message->destination);
}

static void pass_on(struct turn *turn, const struct destination_settings *destination,
                    const struct outgoing *message, const char *why)
{
    char *answer = destination->fallback ? xasprintf("%s; passed to %s", why, destination->fallback)
                                         : xstrdup(why);

    outbox_note_attempt(turn->store, message, answer, turn->now);
    if (destination->fallback) {
        turn_warning(turn, "destination %s: %s: %s", destination->name,
                     describe(turn, message).text, answer);
        outbox_forward(turn->store, message, destination->fallback, turn->now_ms);
        outbox_finish(turn->store, message, FATE_PASSED_ON);
    } else {
        give_up(turn, message, why);
    }
    free(answer);
}

void outcome_no_recipient(struct turn *turn, const struct destination_settings *destination,
                          const struct outgoing *message)
{
    struct strings owners = outbox_owners(turn->store, message, false);
    char *why =
        xasprintf("no Slack member is known for %s (set slack_id or email in a [user] section)",
                  owners.count > 0 ? owners.items[0] : "the owner");

    pass_on(turn, destination, message, why);
    free(why);
    strings_free(&owners);
}

/* The service answers, so the next message need not wait. Only `accepted` proves it well. */
static void mark_reachable(struct outcome *outcome, bool accepted)
{
    const char *name = outcome->destination->name;

    if (accepted) {
        char *summary = xasprintf("destination %s takes alerts again", name);

        episode_end(outcome->turn, EVENT_DESTINATION_BLOCKED, NULL, name, summary);
        outcome->state.losses = 0;
        free(summary);
    }
    outcome->state.blocked = 0;
    outcome->state.failures = 0;
    outcome->state.retry_ms = 0;
}

static void retry_later(struct outcome *outcome)
{
    const struct answer *answer = outcome->answer;
    struct destination_state *state = &outcome->state;
    int64_t wait_ms = pacing_backoff(outcome->destination, ++state->failures, outcome->chance);

    if (answer->retry_after_ms > 0) {
        wait_ms = MAX(answer->retry_after_ms, outcome->destination->retry_min_ms);
        state->hold_ms = outcome->turn->now_ms + answer->retry_after_ms;
    }
    state->retry_ms = outcome->turn->now_ms + wait_ms;
    /* A long outage logs ever more rarely. */
    if ((state->failures & (state->failures - 1)) == 0)
        turn_warning(outcome->turn,
                     "destination %s: %s; attempt %" PRId64 " failed, next in %s. %s",
                     outcome->destination->name, answer->text, state->failures,
                     duration_label((wait_ms + SECOND_MS - 1) / SECOND_MS).text, state->remedy);
}

static void block(struct outcome *outcome)
{
    const struct destination_settings *destination = outcome->destination;
    int64_t wait_ms = pacing_probe_interval(destination);
    char *detail = xasprintf("destination %s is blocked: %s\n%s%sIts alerts are kept for %s. It is "
                             "tried every %s, and at once on a reload.",
                             destination->name, outcome->answer->text, outcome->state.remedy,
                             outcome->state.remedy[0] ? "\n" : "",
                             duration_label(destination->give_up_after_ms / SECOND_MS).text,
                             duration_label(wait_ms / SECOND_MS).text);

    if (outcome->state.blocked && outcome->state.retry_ms == 0)
        turn_error(outcome->turn, "destination %s is still blocked: %s. %s", destination->name,
                   outcome->answer->text, outcome->state.remedy);
    outcome->state.blocked = 1;
    outcome->state.failures++;
    outcome->state.retry_ms = outcome->turn->now_ms + wait_ms;
    episode_begin(outcome->turn, EVENT_DESTINATION_BLOCKED, NULL, destination->name, detail);
    free(detail);
}

/* Split, then plain, then split on until only the event at fault is left to give up. */
static void handle_rejection(struct outcome *outcome)
{
    struct turn *turn = outcome->turn;
    const struct outgoing *message = &outcome->message;
    bool can_be_plain = service_for(outcome->destination->type)->chat && !message->plain;
    bool split = message->size > 1 && (!can_be_plain || message->splits < SPLITS_BEFORE_PLAIN);

    if (!split && !can_be_plain) {
        give_up(turn, message, outcome->answer->text);
        return;
    }
    turn_warning(turn, "destination %s rejected %s: %s; trying it %s", message->destination,
                 describe(turn, message).text, outcome->answer->text,
                 split ? "in two parts" : "as plain text");
    if (split)
        outbox_split(turn->store, message);
    else
        outbox_make_plain(turn->store, message);
}

static void update_destination(struct outcome *outcome, enum verdict verdict)
{
    struct destination_state *state = &outcome->state;
    const struct answer *answer = outcome->answer;

    snprintf(state->answer, sizeof(state->answer), "%s", answer->text);
    snprintf(state->remedy, sizeof(state->remedy), "%s",
             answer->remedy && verdict != VERDICT_ACCEPTED ? answer->remedy : "");
    state->answered_at = outcome->turn->now;
    if (verdict == VERDICT_RETRY || verdict == VERDICT_UNSURE)
        retry_later(outcome);
    else if (verdict == VERDICT_BLOCKED)
        block(outcome);
    else
        mark_reachable(outcome, verdict == VERDICT_ACCEPTED);
    if (verdict == VERDICT_ACCEPTED)
        state->accepted_at = outcome->turn->now;
    else
        counters_add(outcome->turn->store, COUNTER_FAILED_POSTS, outcome->destination->name, 1);
    destinations_save(outcome->turn->store, outcome->destination->name, state);
}

static void update_message(struct outcome *outcome, enum verdict verdict)
{
    struct turn *turn = outcome->turn;
    const struct outgoing *message = &outcome->message;

    if (verdict == VERDICT_NO_RECIPIENT) {
        pass_on(turn, outcome->destination, message, outcome->answer->text);
        return;
    }
    outbox_note_attempt(turn->store, message, outcome->answer->text, turn->now);
    if (verdict == VERDICT_BAD_MESSAGE)
        handle_rejection(outcome);
    if (verdict != VERDICT_ACCEPTED)
        return;
    if (outcome->destination->type != DESTINATION_STDOUT)
        turn_note(turn, "destination %s: sent %s: %s", message->destination,
                  describe(turn, message).text, outcome->answer->text);
    outbox_finish(turn->store, message, FATE_SENT);
}

/* Returns true if that settles it, and the message itself can go next. */
static bool record_lookup(struct outcome *outcome, const struct attempt *attempt,
                          enum verdict verdict)
{
    struct turn *turn = outcome->turn;
    bool found = verdict == VERDICT_ACCEPTED;
    bool failed = !found && verdict != VERDICT_NO_RECIPIENT && verdict != VERDICT_BAD_MESSAGE;

    if (failed && outcome->destination->type == DESTINATION_SLACK_DM)
        return false;
    if (outcome->destination->type == DESTINATION_SLACK_DM) {
        mark_reachable(outcome, outcome->state.blocked);
        destinations_save(turn->store, outcome->destination->name, &outcome->state);
    }
    /* A channel's alert does not wait for its mention. */
    if (failed)
        turn_warning(turn, "destination %s: cannot look up an owner to mention: %s",
                     outcome->destination->name, outcome->answer->text);
    people_save(turn->store, outcome->destination->name, attempt->looking_up,
                found ? attempt->slack_id : "",
                turn->now_ms + (found    ? PERSON_KNOWN_MS
                                : failed ? LOOKUP_PAUSE_MS
                                         : PERSON_UNKNOWN_MS));
    return true;
}

void outcome_record(struct turn *turn, const struct destination_settings *destination,
                    const struct attempt *attempt, double chance)
{
    struct outcome outcome = {
        .turn = turn,
        .destination = destination,
        .state = destinations_load(turn->store, destination->name),
        .message = attempt->message,
        .answer = &attempt->answer,
        .chance = chance,
    };
    enum verdict verdict = attempt->answer.verdict;

    outcome.message.destination = destination->name;
    if (verdict == VERDICT_UNSURE && outcome.message.attempts + 1 >= UNSURE_ATTEMPTS)
        verdict = VERDICT_BAD_MESSAGE;
    if (!attempt->looking_up)
        pacing_note_answer(&outcome.state, &service_for(destination->type)->pace, &attempt->answer,
                           turn->now_ms);
    else if (record_lookup(&outcome, attempt, verdict))
        return;
    update_destination(&outcome, verdict);
    update_message(&outcome, verdict);
}

static void abandon(struct turn *turn, const char *destination, int64_t before_ms, const char *why)
{
    int64_t count =
        outbox_abandon(turn->store, destination, before_ms, FATE_GIVEN_UP, why, turn->now);

    if (count == 0)
        return;
    turn_error(turn, "destination %s: gave up on %" PRId64 " event%s: %s", destination, count,
               text_plural(count), why);
    note_given_up(turn, destination);
}

void outcome_expire(struct turn *turn, const struct destination_settings *destination)
{
    struct label why = label_printf("not delivered within give_up_after (%s)",
                                    duration_label(destination->give_up_after_ms / SECOND_MS).text);

    abandon(turn, destination->name, MAX(turn->now_ms - destination->give_up_after_ms, 0),
            why.text);
}

static void reconfigure(struct turn *turn, const char *name)
{
    const struct destination_settings *destination =
        settings_find_destination(turn->settings, name);

    if (!destination)
        abandon(turn, name, INT64_MAX, "the destination was removed from the settings");

    struct destination_state state = destinations_load(turn->store, name);
    const char *type = destination ? destination_type_name(destination->type) : state.type;

    if (strcmp(type, state.type) != 0) {
        outbox_dissolve(turn->store, name);
        snprintf(state.type, sizeof(state.type), "%s", type);
    }
    /* With nothing to try it with, a block cannot be known to last. The next post ends its episode.
     */
    if (outbox_length(turn->store, name) == 0)
        state.blocked = 0;
    if (!destination)
        episodes_close(turn->store, name, EVENT_DESTINATION_BLOCKED);
    state.configured = destination != NULL;
    state.failures = MIN(state.failures, 1);
    state.losses = 0;
    state.retry_ms = 0;
    state.hold_ms = MIN(state.hold_ms, turn->now_ms + LONGEST_HOLD_AFTER_RELOAD_MS);
    destinations_save(turn->store, name, &state);
    people_forget(turn->store, name);
}

void outcome_reconfigure(struct turn *turn)
{
    struct strings names = destinations_names(turn->store);

    for (size_t i = 0; i < turn->settings->destination_count; i++)
        strings_add_new(&names, turn->settings->destinations[i].name);
    for (size_t i = 0; i < names.count; i++)
        reconfigure(turn, names.items[i]);
    strings_free(&names);
}
