#include "deliver/attempt.h"

#include "deliver/answers.h"
#include "deliver/pacing.h"
#include "route/route.h"
#include "store/people.h"

/* The owners of a message, as far as the service's ids for them are known. */
struct recipients {
    struct strings logins;
    struct strings ids;
    struct person *people;
    char *unknown_email; /* Slack must be asked about this one first */
};

static void recipients_free(struct recipients *recipients)
{
    strings_free(&recipients->logins);
    strings_free(&recipients->ids);
    free(recipients->people);
    free(recipients->unknown_email);
}

/* The owner's id at the destination, or NULL. The caller frees it. */
static char *find_id(struct cycle *cycle, const struct destination_settings *destination,
                     const char *login, struct recipients *recipients)
{
    const struct user_settings *user = settings_find_user(cycle->settings, login);
    bool teams = destination->type == DESTINATION_TEAMS;
    const char *listed = !user ? NULL : teams ? user->teams_id : user->slack_id;

    if (listed)
        return xstrdup(listed);
    char *email = route_owner_email(cycle->settings, destination, login);
    if (teams || !email)
        return email;

    char *id = people_find(cycle->store, destination->name, email, cycle->now_ms);
    /* A digest of many owners does not wait for a look-up each. */
    if (!id && destination->token && recipients->logins.count == 1)
        recipients->unknown_email = xstrdup(email);
    free(email);
    return id;
}

static struct recipients find_recipients(struct cycle *cycle,
                                         const struct destination_settings *destination,
                                         const struct outbox_message *message)
{
    struct recipients recipients = {0};

    if (!destination_type_of(destination->type)->chat)
        return recipients;
    recipients.logins =
        outbox_owners(cycle->store, message, destination->type != DESTINATION_SLACK_DM);
    recipients.people = xcalloc(recipients.logins.count, sizeof(*recipients.people));
    for (size_t i = 0; i < recipients.logins.count; i++) {
        char *id = find_id(cycle, destination, recipients.logins.items[i], &recipients);

        if (id && *id) {
            recipients.people[recipients.ids.count] =
                (struct person){recipients.logins.items[i], id};
            strings_take(&recipients.ids, id);
        } else {
            free(id);
        }
    }
    return recipients;
}

/* Owners take turns. When more messages wait than the pace will clear soon, they merge. */
static void make_message(struct cycle *cycle, const struct destination_settings *destination,
                         const struct destination_state *state)
{
    const struct destination_type_row *row_of_type = destination_type_of(destination->type);
    struct waiting waiting = {.first = UNKNOWN};
    enum pick pick = PICK_ALL;

    if (row_of_type->chat) {
        int64_t capacity = pacing_capacity(state, &row_of_type->pace, cycle->now_ms);

        waiting = outbox_waiting(cycle->store, destination->name, cycle->now_ms, capacity + 1);
        if (waiting.messages <= capacity)
            pick = PICK_GROUP;
        else if (destination->type == DESTINATION_SLACK_DM)
            pick = PICK_OWNER;
    }
    outbox_make_message(cycle->store, destination->name, pick, waiting.first, cycle->now_ms,
                        row_of_type->max_events);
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
        .people_count = recipients->ids.count,
        .plain = message->plain,
        .now = cycle->now,
    };
    /* With no events the store has failed, and the cycle will not commit. */
    struct request request = events.count > 0
                                 ? destination_type_of(destination->type)->render(&post)
                                 : (struct request){0};

    event_list_free(&events);
    return request;
}

/* NULL if the message turns out to have nobody to go to. */
static struct attempt *prepare(struct cycle *cycle, const struct destination_settings *destination,
                               struct destination_state *state,
                               const struct outbox_message *message)
{
    struct recipients recipients = find_recipients(cycle, destination, message);
    struct attempt *attempt = NULL;

    if (destination->type == DESTINATION_SLACK_DM && recipients.ids.count == 0 &&
        !recipients.unknown_email) {
        answers_no_recipient(cycle, destination, message);
    } else {
        attempt = xcalloc(1, sizeof(*attempt));
        attempt->message = *message;
        attempt->message.destination = NULL;
        attempt->looking_up = xstrdup(recipients.unknown_email);
        if (attempt->looking_up) {
            attempt->request = slack_lookup_request(destination, attempt->looking_up);
        } else {
            attempt->request = render(cycle, destination, message, &recipients);
            pacing_note_post(state, &destination_type_of(destination->type)->pace, cycle->now_ms);
            destinations_save(cycle->store, destination->name, state);
        }
    }
    recipients_free(&recipients);
    return attempt;
}

struct attempt *attempt_plan(struct cycle *cycle, const struct destination_settings *destination,
                             int64_t *next_ms)
{
    struct outbox_message message;
    bool made = outbox_current(cycle->store, destination->name, &message);
    int64_t due_ms = made ? cycle->now_ms : outbox_first_due(cycle->store, destination->name);

    if (due_ms == UNKNOWN)
        return NULL;
    struct destination_state state = destinations_load(cycle->store, destination->name);
    int64_t earliest_ms = pacing_earliest(&state, &destination_type_of(destination->type)->pace);
    struct attempt *attempt = NULL;

    due_ms = MAX(due_ms, earliest_ms);
    if (due_ms <= cycle->now_ms) {
        if (!made)
            make_message(cycle, destination, &state);
        if (made || outbox_current(cycle->store, destination->name, &message))
            attempt = prepare(cycle, destination, &state, &message);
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
                          : destination_judge(destination, response, now);
}

void attempt_destroy(struct attempt *attempt)
{
    if (!attempt)
        return;
    request_free(&attempt->request);
    free(attempt->looking_up);
    free(attempt);
}
