#include "daemon/deliver/reconfigure.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "daemon/deliver/fault.h"
#include "daemon/deliver/refusals.h"
#include "daemon/store/faults.h"
#include "daemon/store/people.h"
#include "daemon/store/resends.h"

/* A reload may have replaced the URL that asked us to wait. */
#define LONGEST_HOLD_AFTER_RELOAD_MS MINUTE_MS

static void respell(struct store *store, const char *old, const char *new)
{
    int64_t blocked_ms = faults_started_ms(store, old, EVENT_DESTINATION_BLOCKED);

    destinations_rename(store, old, new);
    people_forget(store, old);
    faults_close(store, old, EVENT_DESTINATION_BLOCKED);
    if (blocked_ms != UNKNOWN)
        faults_open(store, new, EVENT_DESTINATION_BLOCKED, blocked_ms);
}

void reconfigure_names(struct cycle *cycle)
{
    struct strings names = destinations_names(cycle->store);

    for (size_t i = 0; i < names.count; i++) {
        const char *old = names.items[i];
        const struct destination_settings *destination =
            settings_find_destination(cycle->settings, old);

        if (!destination || strcmp(destination->name, old) == 0)
            continue;
        /* Release 1.0 kept a spelling that it had dropped, with no queue, beside the new one. */
        if (destinations_load(cycle->store, old).configured ||
            !strings_contain(&names, destination->name))
            respell(cycle->store, old, destination->name);
    }
    strings_free(&names);
}

/* Nothing is tried until a reload finds its secret mended. */
static void block_for_problem(struct cycle *cycle, const struct destination_settings *destination,
                              struct destination_state *state)
{
    const char *problem = destination->problem;
    const char *after_place = strstr(problem, ": ");

    state->blocked = 1;
    state->answered_at = cycle->now;
    snprintf(state->answer, sizeof(state->answer), "%.159s",
             after_place ? after_place + 2 : problem);
    snprintf(state->remedy, sizeof(state->remedy), "Mend that file, then reload.");
    fault_begin(
        cycle, EVENT_DESTINATION_BLOCKED, NULL, destination->name,
        (struct event_text){
            cycle_printf(cycle, "destination %s is blocked: one of its files cannot be used",
                         destination->name),
            .path_hint = problem, .hints = "Its alerts are kept. Mend that file, then reload."});
}

/* Returns true if it is absent, and has a queue. */
static bool reconfigure(struct cycle *cycle, const char *name)
{
    const struct destination_settings *destination =
        settings_find_destination(cycle->settings, name);
    struct destination_state state = destinations_load(cycle->store, name);
    int64_t queued = outbox_length(cycle->store, name);

    state.configured = destination && strcmp(destination->name, name) == 0;
    if (state.configured) {
        /* A message for a list must not go to the first of its owners. */
        if (strcmp(destination->type->name, state.type) != 0 ||
            (state.grouping != UNKNOWN && state.grouping != destination->type->grouping))
            outbox_dissolve(cycle->store, name);
        outbox_reset_deferrals(cycle->store, name);
        state.grouping = destination->type->grouping;
        snprintf(state.type, sizeof(state.type), "%s", destination->type->name);
        state.give_up_after_ms = destination->give_up_after_ms;
    } else if (queued > 0) {
        cycle_warning(cycle,
                      "destination %s is not in the settings; its %" PRId64
                      " queued event%s will be kept until give_up_after, "
                      "in case it comes back",
                      name, queued, text_plural(queued));
    } else {
        faults_close(cycle->store, name, EVENT_DESTINATION_BLOCKED);
        resends_forget(cycle->store, name);
    }
    /* With nothing to try it with, a block cannot be known to last. The next post ends its fault.
     */
    state.blocked = state.blocked && queued > 0;
    state.failures = MIN(state.failures, 1);
    state.losses = state.retry_ms = state.lookup_failures = state.lookup_ms = 0;
    state.hold_ms = MIN(state.hold_ms, cycle->now_ms + LONGEST_HOLD_AFTER_RELOAD_MS);
    /* What it accepted under other settings is no evidence now. */
    state.accepted_by = 0;
    refusals_end(&state);
    if (destination && state.configured && destination->problem[0])
        block_for_problem(cycle, destination, &state);
    destinations_save(cycle->store, name, &state);
    people_forget(cycle->store, name);
    return !state.configured && queued > 0;
}

struct strings reconfigure_destinations(struct cycle *cycle)
{
    struct strings names = destinations_names(cycle->store);
    struct strings absent = {0};

    for (size_t i = 0; i < cycle->settings->destination_count; i++)
        strings_add_new(&names, cycle->settings->destinations[i].name);
    for (size_t i = 0; i < names.count; i++)
        if (reconfigure(cycle, names.items[i]))
            strings_add(&absent, names.items[i]);
    strings_free(&names);
    return absent;
}
