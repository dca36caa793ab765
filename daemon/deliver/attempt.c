#include "deliver/attempt.h"

#include "deliver/answers.h"
#include "deliver/pacing.h"
#include "route/route.h"

/* The owners of a message, as far as the service's ids for them are known. */
struct audience {
    struct strings logins;
    struct strings ids;
    struct person *people;
    char *unknown_email; /* Slack must be asked about this one first */
};

static void audience_free(struct audience *audience)
{
    strings_free(&audience->logins);
    strings_free(&audience->ids);
    free(audience->people);
    free(audience->unknown_email);
}

/* The owner's id at the destination, or NULL. The caller frees it. */
static char *find_id(struct turn *turn, const struct destination_settings *destination,
                     const char *login, struct audience *audience)
{
    const struct user_settings *user = settings_find_user(turn->settings, login);
    bool teams = destination->type == DESTINATION_TEAMS;
    const char *listed = !user ? NULL : teams ? user->teams_id : user->slack_id;

    if (listed)
        return xstrdup(listed);
    char *email = route_owner_email(turn->settings, destination, login);
    if (teams || !email)
        return email;

    char *id = people_find(turn->store, destination->name, email, turn->now_ms);
    /* A digest of many owners does not wait for a look-up each. */
    if (!id && destination->token && audience->logins.count == 1)
        audience->unknown_email = xstrdup(email);
    free(email);
    return id;
}

static struct audience find_audience(struct turn *turn,
                                     const struct destination_settings *destination,
                                     const struct outgoing *message)
{
    struct audience audience = {0};

    if (!service_for(destination->type)->chat)
        return audience;
    audience.logins =
        outbox_owners(turn->store, message, destination->type != DESTINATION_SLACK_DM);
    audience.people = xcalloc(audience.logins.count, sizeof(*audience.people));
    for (size_t i = 0; i < audience.logins.count; i++) {
        char *id = find_id(turn, destination, audience.logins.items[i], &audience);

        if (id && *id) {
            audience.people[audience.ids.count] = (struct person){audience.logins.items[i], id};
            strings_take(&audience.ids, id);
        } else {
            free(id);
        }
    }
    return audience;
}

/* Owners take turns. When more messages wait than the pace will clear soon, they merge. */
static void make_message(struct turn *turn, const struct destination_settings *destination,
                         const struct destination_state *state)
{
    const struct service *service = service_for(destination->type);
    struct waiting waiting = {.first = UNKNOWN};
    enum pick pick = PICK_ALL;

    if (service->chat) {
        int64_t capacity = pacing_capacity(state, &service->pace, turn->now_ms);

        waiting = outbox_waiting(turn->store, destination->name, turn->now_ms, capacity + 1);
        if (waiting.messages <= capacity)
            pick = PICK_GROUP;
        else if (destination->type == DESTINATION_SLACK_DM)
            pick = PICK_OWNER;
    }
    outbox_make_message(turn->store, destination->name, pick, waiting.first, turn->now_ms,
                        service->max_events);
}

static struct request render(struct turn *turn, const struct destination_settings *destination,
                             const struct outgoing *message, const struct audience *audience)
{
    struct event_list events = outbox_events(turn->store, message);
    struct post post = {
        .destination = destination,
        .id = message->id.text,
        .events = &events,
        .people = audience->people,
        .people_count = audience->ids.count,
        .plain = message->plain,
        .now = turn->now,
    };
    /* With no events the store has failed, and the turn will not commit. */
    struct request request =
        events.count > 0 ? service_for(destination->type)->render(&post) : (struct request){0};

    event_list_free(&events);
    return request;
}

/* NULL if the message turns out to have nobody to go to. */
static struct attempt *prepare(struct turn *turn, const struct destination_settings *destination,
                               struct destination_state *state, const struct outgoing *message)
{
    struct audience audience = find_audience(turn, destination, message);
    struct attempt *attempt = NULL;

    if (destination->type == DESTINATION_SLACK_DM && audience.ids.count == 0 &&
        !audience.unknown_email) {
        outcome_no_recipient(turn, destination, message);
    } else {
        attempt = xcalloc(1, sizeof(*attempt));
        attempt->message = *message;
        attempt->message.destination = NULL;
        attempt->looking_up = xstrdup(audience.unknown_email);
        if (attempt->looking_up) {
            attempt->request = slack_lookup_request(destination, attempt->looking_up);
        } else {
            attempt->request = render(turn, destination, message, &audience);
            pacing_note_post(state, &service_for(destination->type)->pace, turn->now_ms);
            destinations_save(turn->store, destination->name, state);
        }
    }
    audience_free(&audience);
    return attempt;
}

struct attempt *attempt_plan(struct turn *turn, const struct destination_settings *destination,
                             int64_t *next_ms)
{
    struct outgoing message;
    bool made = outbox_current(turn->store, destination->name, &message);
    int64_t due_ms = made ? turn->now_ms : outbox_first_due(turn->store, destination->name);

    if (due_ms == UNKNOWN)
        return NULL;
    struct destination_state state = destinations_load(turn->store, destination->name);
    int64_t earliest_ms = pacing_earliest(&state, &service_for(destination->type)->pace);
    struct attempt *attempt = NULL;

    due_ms = MAX(due_ms, earliest_ms);
    if (due_ms <= turn->now_ms) {
        if (!made)
            make_message(turn, destination, &state);
        if (made || outbox_current(turn->store, destination->name, &message))
            attempt = prepare(turn, destination, &state, &message);
    }
    if (!attempt)
        *next_ms = MIN(*next_ms, due_ms);
    return attempt;
}

void attempt_judge(struct attempt *attempt, const struct destination_settings *destination,
                   const struct response *response, int64_t now)
{
    attempt->answer = attempt->looking_up
                          ? slack_lookup_judge(destination, response, now, attempt->slack_id)
                          : service_judge(destination, response, now);
}

void attempt_destroy(struct attempt *attempt)
{
    if (!attempt)
        return;
    request_free(&attempt->request);
    free(attempt->looking_up);
    free(attempt);
}
