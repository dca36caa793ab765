#include "daemon/deliver/give_up.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "daemon/deliver/fault.h"
#include "daemon/deliver/group.h"
#include "daemon/destination/type.h"
#include "daemon/settings/table.h"
#include "daemon/store/destinations.h"

enum {
    LOSSES_WORTH_AN_ALERT = 5
};

struct label describe_message(struct cycle *cycle, const struct stored_message *message)
{
    struct label label = label_printf("%" PRId64 " events", message->size);
    struct event_list events =
        message->size == 1 ? messages_events(cycle->store, message) : (struct event_list){0};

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

void give_up_or_pass_on(struct cycle *cycle, const struct destination_settings *destination,
                        struct stored_message *message, const char *why)
{
    struct label what = describe_message(cycle, message);
    const char *passed_on = cycle_printf(cycle, "%s: %s", destination->name, why);

    if (messages_state(cycle->store, message->id) >= MESSAGE_FIRST_ENDED)
        return;
    if (destination->fallback)
        why = cycle_printf(cycle, "%s; passed to %s", why, destination->fallback);
    messages_note_answer(cycle->store, message, why, cycle->now);
    if (destination->fallback) {
        struct delivery_group held =
            group_create_held(cycle, destination->fallback, cycle->now_ms, 0);

        cycle_warning(cycle, "destination %s: %s: %s", destination->name, what.text, why);
        held.copying = message->id;
        deliveries_pass_on(cycle->store, &held, passed_on);
        messages_end(cycle->store, message, MESSAGE_PASSED_ON);
    } else {
        cycle_error(cycle, "destination %s: gave up on %s: %s", destination->name, what.text, why);
        messages_end(cycle->store, message, MESSAGE_GIVEN_UP);
        note_given_up(cycle, destination->name);
    }
}

void give_up_no_recipient(struct cycle *cycle, const struct destination_settings *destination,
                          struct stored_message *message, const char *refused)
{
    const char *owner = strings_take(&cycle->texts, messages_owner(cycle->store, message));
    const struct addressing *words = destination_type_of(destination)->addressing;
    const char *why;

    if (refused)
        why = cycle_printf(cycle, "the server has refused %s", refused);
    else
        why = cycle_printf(cycle, "no %s is known for %s", words->recipient,
                           *owner ? owner : "the owner");
    give_up_or_pass_on(
        cycle, destination, message,
        cycle_printf(cycle, "%s (set %s in a [user] section)", why, words->user_keys));
}

static void abandon(struct cycle *cycle, const char *name, int64_t after_ms, bool absent)
{
    const char *why = cycle_printf(cycle, "not delivered within give_up_after (%s)%s",
                                   duration_label(after_ms / SECOND_MS).text,
                                   absent ? "; the destination was removed from the settings" : "");
    struct abandonment how = {MESSAGE_GIVEN_UP, why, cycle->now, MAX(cycle->now_ms - after_ms, 0),
                              .only_tried = !absent};
    int64_t count = messages_abandon(cycle->store, name, &how);

    if (count == 0)
        return;
    cycle_error(cycle, "destination %s: gave up on %" PRId64 " event%s: %s", name, count,
                text_plural(count), why);
    note_given_up(cycle, name);
}

void give_up_overdue(struct cycle *cycle, const struct destination_settings *destination)
{
    abandon(cycle, destination->name, destination->give_up_after_ms, false);
}

void give_up_absent(struct cycle *cycle, const char *name, int64_t running_ms)
{
    int64_t after_ms = destinations_load(cycle->store, name).give_up_after_ms;

    if (after_ms == UNKNOWN)
        after_ms = duration_parse(setting_find(SECTION_DESTINATION, "give_up_after")->default_text);
    if (running_ms >= give_up_trial_ms(after_ms))
        abandon(cycle, name, after_ms, true);
}

int64_t give_up_trial_ms(int64_t give_up_after_ms)
{
    return MIN(give_up_after_ms, HOUR_MS);
}
