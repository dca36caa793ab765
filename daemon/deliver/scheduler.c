/* A request is planned in one cycle, sent once that has committed, and its answer is applied in a
 * later one. */
#include "daemon/deliver/scheduler.h"

#include <inttypes.h>
#include <utlist.h>

#include "common/base/text.h"
#include "daemon/deliver/fault.h"
#include "daemon/deliver/give_up.h"
#include "daemon/deliver/pacing.h"
#include "daemon/deliver/placing.h"
#include "daemon/deliver/plan.h"
#include "daemon/deliver/refusals.h"
#include "daemon/store/destinations.h"
#include "daemon/store/faults.h"
#include "daemon/store/store.h"
#include "daemon/transport/room.h"
#include "daemon/transport/transport.h"

/* A reload may have replaced the URL that asked us to wait. */
#define LONGEST_HOLD_AFTER_RELOAD_MS MINUTE_MS

static void respell(struct store *store, const char *old, const char *new)
{
    destinations_rename(store, old, new);
    people_forget(store, old);
    faults_rename_destination(store, old, new);
}

/* A destination whose name has changed only in case keeps all that it had. */
static void reconfigure_names(struct cycle *cycle)
{
    struct strings names = destinations_names(cycle->store);

    for (size_t i = 0; i < names.count; i++) {
        const char *old = names.items[i];
        const struct destination_settings *destination =
            settings_find_destination(cycle->settings, old);

        if (destination && strcmp(destination->name, old) != 0)
            respell(cycle->store, old, destination->name);
    }
    strings_free(&names);
}

/* Nothing is tried until a reload finds that its secret file has been fixed. */
static void block_for_problem(struct cycle *cycle, const struct destination_settings *destination,
                              struct destination_state *state)
{
    state->blocked = 1;
    state->answered_at = cycle->now;
    snprintf(state->answer, sizeof(state->answer), "%s", destination->problem_reason);
    snprintf(state->remedy, sizeof(state->remedy), "Fix that file, then reload.");
    fault_begin(
        cycle, EVENT_DESTINATION_BLOCKED, NULL, destination->name,
        (struct event_text){
            cycle_printf(cycle, "destination %s is blocked: one of its files cannot be used",
                         destination->name),
            .path_hint = destination->problem,
            .hints = "Its alerts are kept. Fix that file, then reload."});
}

/* Returns true if it is absent, and has a queue. */
static bool reconfigure(struct cycle *cycle, const char *name)
{
    const struct destination_settings *destination =
        settings_find_destination(cycle->settings, name);
    struct destination_state state = destinations_load(cycle->store, name);
    int64_t owed = deliveries_count_owed(cycle->store, name);
    bool is_owed = owed > 0;

    state.configured = destination != NULL;
    if (destination) {
        bool is_regrouped =
            state.grouping != UNKNOWN && state.grouping != destination->type->grouping;

        if (is_regrouped || strcmp(destination->type->name, state.type) != 0)
            messages_dissolve_all(cycle->store, name);
        /* A group that was made for a channel holds many owners' events, and must not be mailed
         * to one of them. */
        if (is_regrouped)
            groups_hold_all(cycle->store, name);
        messages_reset_deferrals(cycle->store, name);
        groups_end_retry_delays(cycle->store, name, cycle->now_ms);
        state.grouping = destination->type->grouping;
        snprintf(state.type, sizeof(state.type), "%s", destination->type->name);
        state.give_up_after_ms = destination->give_up_after_ms;
    } else if (is_owed) {
        cycle_warning(cycle,
                      "destination %s is not in the settings; its %" PRId64
                      " queued event%s will be kept until give_up_after, "
                      "in case it comes back",
                      name, owed, text_plural(owed));
    } else {
        faults_close(cycle->store, name, EVENT_DESTINATION_BLOCKED);
    }
    /* With no alert to post, nothing can show that the destination is still blocked. Its fault
     * stays open until a post is accepted. */
    state.blocked = state.blocked && is_owed;
    state.failures = MIN(state.failures, 1);
    state.losses = state.retry_ms = state.lookup_failures = state.lookup_ms = 0;
    if (destination && !pacing_has_penalty(&state, destination)) {
        state.hold_ms = MIN(state.hold_ms, cycle->now_ms + LONGEST_HOLD_AFTER_RELOAD_MS);
        state.penalty_ms = 0;
    }
    /* What it accepted under other settings is no evidence now. */
    state.accepted_by = state.most_events = 0;
    refusals_end(&state);
    if (destination && destination->problem[0])
        block_for_problem(cycle, destination, &state);
    destinations_save(cycle->store, name, &state);
    people_forget(cycle->store, name);
    return !state.configured && is_owed;
}

/* Brings the stored destinations in line with the settings, and has each tried again at once.
 * Returns those that are absent, but have a queue. */
static struct strings reconfigure_destinations(struct cycle *cycle)
{
    struct strings names = destinations_names(cycle->store);
    struct strings absent = {0};

    for (size_t i = 0; i < cycle->settings->destination_count; i++)
        reconfigure(cycle, cycle->settings->destinations[i].name);
    for (size_t i = 0; i < names.count; i++)
        if (!settings_find_destination(cycle->settings, names.items[i]) &&
            reconfigure(cycle, names.items[i]))
            strings_add(&absent, names.items[i]);
    strings_free(&names);
    return absent;
}

/* Room for one request. An attempt moves from `planned` to `sent` to `answered`. */
struct slot {
    struct attempt *planned;
    struct attempt *sent;
    struct attempt *answered;
    struct transfer *transfer; /* of `sent` */
    struct seat seat;
    int64_t planned_ms;
    bool reloaded; /* since `sent` left, so its answer may be about a URL that was replaced */
};

enum {
    HTTP_GATEWAY_TIMEOUT = 504
};

enum {
    SLOT_MAIN,
    SLOT_MENTION, /* so that a look-up that hangs holds up no post */
    SLOT_COUNT
};

struct destination_queue {
    const struct destination_settings *destination;
    struct slot slots[SLOT_COUNT];
    int64_t failing_ms; /* since when its attempts fail, or UNKNOWN */
    bool is_idle;       /* it has no message, so only a new group can give it work */
    struct destination_queue *prev;
    struct destination_queue *next;
};

struct scheduler {
    struct destination_queue *queues; /* the one whose last request is the oldest comes first */
    bool reconfigured;                /* the store has yet to hear of the settings */
    struct strings absent;            /* destinations that have a queue, but no settings */
    int64_t absent_checked_ms;
    int64_t started_ms;
    struct waker waker;
};

#define FOR_EACH_SLOT(slot, queue)                                                                 \
    for (struct slot * (slot) = (queue)->slots; (slot) < (queue)->slots + SLOT_COUNT; (slot)++)

struct scheduler *scheduler_create(struct waker waker)
{
    struct scheduler *scheduler = xcalloc(1, sizeof(*scheduler));

    scheduler->waker = waker;
    return scheduler;
}

static void remove_queue(struct scheduler *scheduler, struct destination_queue *queue)
{
    DL_DELETE(scheduler->queues, queue);
    FOR_EACH_SLOT (slot, queue) {
        transfer_destroy(slot->transfer);
        attempt_destroy(slot->planned);
        attempt_destroy(slot->sent);
        attempt_destroy(slot->answered);
    }
    free(queue);
}

void scheduler_destroy(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    while (scheduler->queues)
        remove_queue(scheduler, scheduler->queues);
    strings_free(&scheduler->absent);
    free(scheduler);
}

void scheduler_configure(struct scheduler *scheduler, const struct settings *settings)
{
    bool *has_queue = xcalloc(settings->destination_count, sizeof(*has_queue));

    for (struct destination_queue *queue = scheduler->queues, *next; queue; queue = next) {
        const struct destination_settings *destination =
            settings_find_destination(settings, queue->destination->name);

        next = queue->next;
        if (!destination || destination->type != queue->destination->type) {
            remove_queue(scheduler, queue);
            continue;
        }
        has_queue[destination - settings->destinations] = true;
        queue->destination = destination;
        queue->failing_ms = UNKNOWN;
        queue->is_idle = false;
        FOR_EACH_SLOT (slot, queue)
            slot->reloaded = true;
    }
    for (size_t i = 0; i < settings->destination_count; i++) {
        if (has_queue[i])
            continue;

        struct destination_queue *queue = xcalloc(1, sizeof(*queue));

        *queue = (struct destination_queue){&settings->destinations[i], .failing_ms = UNKNOWN};
        DL_APPEND(scheduler->queues, queue);
    }
    free(has_queue);
    scheduler->reconfigured = true;
}

static void judge_response(struct slot *slot, const struct destination_settings *destination,
                           int64_t now)
{
    const struct destination_type *type = destination_type_of(destination);
    const struct response *response = transfer_response(slot->transfer);
    struct attempt *attempt = slot->answered = slot->sent;
    struct answer *answer = &attempt->answer;

    *answer = attempt->looking_up
                  ? type->addressing->judge_lookup(destination, response, now, &attempt->found_id)
                  : type->judge(destination, response, now);
    attempt->has_timed_out = response->has_timed_out || response->status == HTTP_GATEWAY_TIMEOUT;
    if (slot->reloaded &&
        (answer->verdict == VERDICT_BLOCKED || answer->verdict == VERDICT_BAD_MESSAGE))
        answer->verdict = VERDICT_RETRY;
    if (slot->reloaded)
        answer->penalty = (struct penalty){0};
    transfer_destroy(slot->transfer);
    slot->transfer = NULL;
    slot->sent = NULL;
}

/* Only an attempt that has just failed shows that what is overdue cannot be delivered. */
static void check_overdue(struct destination_queue *queue, struct cycle *cycle,
                          const struct attempt *attempt)
{
    enum answer_verdict verdict = attempt->answer.verdict;

    if (attempt->kind == ATTEMPT_MENTION || attempt->kind == ATTEMPT_RESEND)
        return;
    if (verdict == VERDICT_ACCEPTED || verdict == VERDICT_NO_RECIPIENT ||
        verdict == VERDICT_RECIPIENT_LATER)
        queue->failing_ms = UNKNOWN;
    else if (queue->failing_ms == UNKNOWN)
        queue->failing_ms = cycle->now_ms;
    else if (cycle->now_ms - queue->failing_ms >=
             give_up_trial_ms(queue->destination->give_up_after_ms))
        give_up_overdue(cycle, queue->destination);
}

void scheduler_apply_answers(struct scheduler *scheduler, struct cycle *cycle)
{
    if (scheduler->reconfigured)
        reconfigure_names(cycle);
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next) {
        FOR_EACH_SLOT (slot, queue) {
            if (slot->sent && transfer_response(slot->transfer))
                judge_response(slot, queue->destination, cycle->now);
            if (slot->answered) {
                answers_apply(cycle, queue->destination, slot->answered);
                check_overdue(queue, cycle, slot->answered);
            }
        }
    }
    if (scheduler->reconfigured) {
        strings_free(&scheduler->absent);
        scheduler->absent = reconfigure_destinations(cycle);
    }
}

static void check_absent(struct scheduler *scheduler, struct cycle *cycle)
{
    if (scheduler->started_ms == 0)
        scheduler->started_ms = cycle->now_ms;
    if (cycle->now_ms - scheduler->absent_checked_ms < SECOND_MS / 2)
        return;
    scheduler->absent_checked_ms = cycle->now_ms;
    for (size_t i = 0; i < scheduler->absent.count; i++)
        give_up_absent(cycle, scheduler->absent.items[i], cycle->now_ms - scheduler->started_ms);
}

/* One query serves all, so that a cycle asks the store nothing about an idle destination. */
static void end_idleness(struct scheduler *scheduler, struct cycle *cycle)
{
    const struct settings *settings = cycle->settings;
    struct strings names = groups_destinations(cycle->store);
    bool *has_groups = xcalloc(settings->destination_count, sizeof(*has_groups));

    for (size_t i = 0; i < names.count; i++) {
        const struct destination_settings *destination =
            settings_find_destination(settings, names.items[i]);

        if (destination)
            has_groups[destination - settings->destinations] = true;
    }
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next)
        queue->is_idle &= !has_groups[queue->destination - settings->destinations];
    strings_free(&names);
    free(has_groups);
}

static struct seat seat_for(struct cycle *cycle, const struct destination_settings *destination)
{
    struct destination_state state = destinations_load(cycle->store, destination->name);

    if (state.failures > 0)
        return room_seat_for(destination, STANDING_FAILING);
    return room_seat_for(destination,
                         state.answered_at == UNKNOWN ? STANDING_UNTRIED : STANDING_HEALTHY);
}

/* Returns when to ask again. With no room, the next answer brings a cycle. */
static int64_t plan_queue(struct destination_queue *queue, struct cycle *cycle, struct room *room)
{
    struct slot *mention = &queue->slots[SLOT_MENTION];
    struct seat seat = seat_for(cycle, queue->destination);

    if (!room_admits(room, seat))
        return INT64_MAX;

    struct plan plan =
        plan_next(cycle, queue->destination, mention->sent ? mention->planned_ms : UNKNOWN);

    queue->is_idle = !plan.attempt && plan.next_ms == INT64_MAX;
    if (plan.attempt) {
        struct slot *slot =
            plan.attempt->kind == ATTEMPT_MENTION ? mention : &queue->slots[SLOT_MAIN];

        slot->planned = plan.attempt;
        slot->planned_ms = cycle->now_ms;
        slot->seat = seat;
        room_take(room, seat);
    }
    return plan.next_ms;
}

int64_t scheduler_plan(struct scheduler *scheduler, struct cycle *cycle)
{
    int64_t next_ms = placing_close_due(cycle);
    struct room room = {.size = room_size(cycle->settings->watch_count)};

    check_absent(scheduler, cycle);
    end_idleness(scheduler, cycle);
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next)
        FOR_EACH_SLOT (slot, queue)
            if (slot->sent)
                room_take(&room, slot->seat);
    for (struct destination_queue *queue = scheduler->queues; queue; queue = queue->next) {
        if (queue->is_idle || queue->slots[SLOT_MAIN].sent)
            continue;

        int64_t changes = store_changes(cycle->store);
        int64_t again_ms = plan_queue(queue, cycle, &room);

        /* Planning can pass a message on, or raise an alert about losses. The destination that gets
         * it may have had its turn in this loop, so another cycle is needed. */
        if (queue->destination->type->grouping == GROUPING_PER_OWNER &&
            store_changes(cycle->store) != changes)
            again_ms = cycle->now_ms;
        next_ms = MIN(next_ms, again_ms);
    }
    room_free(&room);
    return next_ms;
}

static void end_cycle(struct slot *slot, const struct destination_settings *destination,
                      struct waker waker, bool committed)
{
    /* A failed cycle's plan is void, and its answer must be applied again. */
    struct attempt **finished = committed ? &slot->answered : &slot->planned;

    attempt_destroy(*finished);
    *finished = NULL;
    if (!slot->planned)
        return;
    slot->sent = slot->planned;
    slot->planned = NULL;
    slot->reloaded = false;
    slot->transfer = transfer_start(destination_type_of(destination)->transport,
                                    &slot->sent->request, destination, waker);
}

void scheduler_end_cycle(struct scheduler *scheduler, bool committed)
{
    struct destination_queue *served = NULL;

    for (struct destination_queue *queue = scheduler->queues, *next; queue; queue = next) {
        next = queue->next;
        queue->is_idle &= committed;
        if (committed && queue->slots[SLOT_MAIN].planned) {
            DL_DELETE(scheduler->queues, queue);
            DL_APPEND(served, queue);
        }
        FOR_EACH_SLOT (slot, queue)
            end_cycle(slot, queue->destination, scheduler->waker, committed);
    }
    DL_CONCAT(scheduler->queues, served);
    scheduler->reconfigured = scheduler->reconfigured && !committed;
}

bool scheduler_is_busy(const struct scheduler *scheduler)
{
    for (const struct destination_queue *queue = scheduler->queues; queue; queue = queue->next)
        if (queue->slots[SLOT_MAIN].sent)
            return true;
    return false;
}
