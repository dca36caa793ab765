#include "daemon/inspect/status.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/model/unheard.h"
#include "daemon/inspect/health.h"
#include "daemon/store/cursors.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/jobs.h"
#include "daemon/store/meta.h"
#include "daemon/store/mutes.h"
#include "daemon/store/watches.h"

enum {
    FILE_PROBLEMS_SHOWN = 10,
    /* So many owners in a row are no chance. Fewer will do if no message was ever accepted. */
    REFUSED_OWNERS = 3,
    REFUSED_FIRST_OWNERS = 2,
};

struct gathering {
    struct store *store;
    int64_t now;
    json_t *watches;
    json_t *destinations;
    size_t watches_done;
};

static void file_problem_cb(void *list, const char *path, const char *problem)
{
    json_array_append_new(
        list, json_pack("{so so}", "path", line_to_json(path), "problem", line_to_json(problem)));
}

static void watch_cb(void *context, const struct watch_status *watch)
{
    const struct gathering *gathering = context;
    json_t *files = json_array();

    cursors_with_problems(gathering->store, watch->source, "", FILE_PROBLEMS_SHOWN, file_problem_cb,
                          files);
    json_array_append_new(
        gathering->watches,
        json_pack(
            "{so so sb ss sf sb sI sI sI so sb so so so so so so so}", "name",
            line_to_json(watch->name), "directory", line_to_json(watch->directory), "healthy",
            !watch->problem && !watch->stale && !watch->stale_cause, "method",
            watch->inotify ? "inotify" : "polling", "poll_interval_seconds",
            (double)watch->poll_interval_ms / 1000, "caught_up", watch->caught_up == 1, "files",
            (json_int_t)watch->files, "unusable_files", (json_int_t)watch->unusable_files,
            "unreadable_files", (json_int_t)watch->unreadable_files, "last_capture_at",
            time_to_json(watch->last_capture_at), "stale", watch->stale == 1, "stale_cause",
            line_to_json(watch->stale_cause), "stale_remedy", line_to_json(watch->stale_remedy),
            "accounting_problem", line_to_json(watch->accounting_problem), "logs",
            line_to_json(watch->logs), "logs_unread", line_to_json(watch->logs_unread), "problem",
            line_to_json(watch->problem), "file_problems", files));
}

static json_t *totals_of(struct store *store, const char *destination)
{
    static const char *const counters[] = {FATE_SENT, FATE_GIVEN_UP, FATE_DROPPED, FATE_PASSED_ON};
    json_t *totals = json_object();

    for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
        json_object_set_new(totals, counters[i],
                            json_integer(counters_get(store, counters[i], destination)));
    return totals;
}

static int64_t next_try_of(struct store *store, const struct destination_state *state, int64_t now)
{
    int64_t due_ms = MAX(state->retry_ms, state->hold_ms) - meta_queue_clock_lead_ms(store);

    if (!state->configured || state->failures == 0 || due_ms <= now * SECOND_MS)
        return UNKNOWN;
    return (due_ms + SECOND_MS - 1) / SECOND_MS;
}

int64_t status_next_try_at(struct store *store, const char *destination, int64_t now)
{
    struct destination_state state = destinations_load(store, destination);

    return next_try_of(store, &state, now);
}

static bool refuses_every_owner(struct store *store, const char *name,
                                const struct destination_state *state)
{
    int64_t enough = state->accepted_at == UNKNOWN ? REFUSED_FIRST_OWNERS : REFUSED_OWNERS;

    return state->answered_at > state->accepted_at &&
           messages_count_refused_owners(store, name, state->accepted_at, enough) == enough;
}

static void add_destination(const struct gathering *gathering, const char *name)
{
    struct store *store = gathering->store;
    struct destination_state state = destinations_load(store, name);
    /* The end of this second, so that what became due in it counts. */
    int64_t now_ms = (gathering->now + 1) * SECOND_MS + meta_queue_clock_lead_ms(store);
    struct queue_size queue = deliveries_queue_size(store, name, now_ms);
    /* What is owed includes the tasks that wait for a summary, which a queue's size leaves out. */
    int64_t queued = state.configured ? queue.queued : deliveries_count_owed(store, name);
    int64_t due_since =
        queue.due == 0 ? UNKNOWN : gathering->now - (now_ms - 1 - queue.due_since_ms) / SECOND_MS;
    /* A few full mailboxes are no fault, as long as other mail is taken. */
    bool defers_all =
        state.accepted_at < gathering->now - HOUR && messages_defer_several(store, name);
    bool failing = queue.due > 0 && (state.failures > 0 || defers_all);
    bool losing = state.losses > 0 && state.given_up_at >= gathering->now - DAY;
    const char *condition = "ok";

    if (!state.configured)
        condition = "removed";
    else if (state.blocked)
        condition = "blocked";
    else if (failing)
        condition = "retrying";
    else if (losing)
        condition = "losing alerts";
    else if (refuses_every_owner(store, name, &state))
        condition = "refusing every owner";
    /* A removed destination is shown while it has a queue, or alerts that can be retried. */
    if (!state.configured && queued == 0 && messages_count_given_up(store, name, 0) == 0)
        return;

    int64_t next_try_at = queued > 0 ? next_try_of(store, &state, gathering->now) : UNKNOWN;

    json_array_append_new(
        gathering->destinations,
        json_pack("{so ss ss so so so so so so so so so so so}", "name", line_to_json(name), "type",
                  state.type, "state", condition, "queued", number_to_json(queued), "due",
                  number_to_json(queue.due), "oldest_queued_at", time_to_json(due_since),
                  "next_try_at", time_to_json(next_try_at), "last_answer",
                  line_to_json(state.answer), "remedy", line_to_json(state.remedy),
                  "last_answer_at", time_to_json(state.answered_at), "last_accepted_at",
                  time_to_json(state.accepted_at), "last_given_up_at",
                  time_to_json(state.given_up_at), "failed_posts",
                  json_integer(counters_get(store, COUNTER_FAILED_POSTS, name)), "deliveries",
                  totals_of(store, name)));
}

static void mute_cb(void *list, const struct stored_mute *mute)
{
    json_array_append_new(
        list, json_pack("{so so so so so so so}", "name", line_to_json(mute->name), "until",
                        time_to_json(mute->until), "starts", time_to_json(mute->starts), "id",
                        number_to_json(mute->keys ? span_number(span_of(mute->name)) : UNKNOWN),
                        "keys", mute->keys ? json_loads(mute->keys, 0, NULL) : json_null(),
                        "set_by", line_to_json(mute->set_by), "why", line_to_json(mute->why)));
}

static json_t *event_totals(struct store *store)
{
    json_t *totals = json_object();

    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (event_kinds[kind].group != GROUP_UNROUTED)
            json_object_set_new(
                totals, event_kinds[kind].name,
                json_integer(counters_get(store, COUNTER_EVENTS, event_kinds[kind].name)));
    return totals;
}

static json_t *unheard_totals(struct store *store)
{
    json_t *totals = json_object();

    for (enum unheard_reason why = 0; why < UNHEARD_REASON_COUNT; why++)
        json_object_set_new(
            totals, unheard_reasons[why].name,
            json_integer(counters_get(store, COUNTER_UNHEARD, unheard_reasons[why].name)));
    return totals;
}

void status_set_trouble(json_t *status, enum save_trouble trouble, int64_t now)
{
    static const char *const errors[] = {
        [SAVE_FINE] = NULL,
        [SAVE_DISK_FULL] = "the database's disk is full",
        [SAVE_FAILING] = "the daemon cannot write its database",
    };

    json_set_text(status, "save_error", errors[trouble]);
    health_judge(status, now);
}

static void set_from_meta(json_t *status, const char *member, struct store *store, const char *key)
{
    char *text = meta_get_text(store, key);

    json_object_set_new(status, member, line_to_json(text));
    free(text);
}

json_t *status_gather(struct store *store, bool running, enum save_trouble trouble, int64_t now)
{
    struct gathering gathering = {store, now, .watches = json_array(),
                                  .destinations = json_array()};
    json_t *mutes = json_array();
    struct strings names = destinations_names(store);

    watches_each(store, watch_cb, &gathering);
    for (size_t i = 0; i < names.count; i++)
        add_destination(&gathering, names.items[i]);
    mutes_each(store, now, mute_cb, mutes);

    /* The verdict is to come first, so it has its place before it is known. */
    json_t *status = json_pack(
        "{sn sn sb so so so sb so so so so so}", "healthy", "problems", "running", running, "pid",
        number_to_json(running ? meta_get_number(store, META_PID, UNKNOWN) : UNKNOWN), "started_at",
        time_to_json(meta_get_number(store, META_STARTED_AT, UNKNOWN)), "heartbeat_at",
        time_to_json(meta_get_number(store, META_HEARTBEAT_AT, UNKNOWN)), "health_is_heard",
        meta_get_number(store, META_HEALTH_IS_HEARD, 1) == 1, "watches", gathering.watches,
        "destinations", gathering.destinations, "mutes", mutes, "events", event_totals(store),
        "unheard_failures", unheard_totals(store));

    set_from_meta(status, "reload_error", store, META_RELOAD_ERROR);
    set_from_meta(status, "metrics_error", store, META_METRICS_ERROR);
    status_set_trouble(status, trouble, now);
    strings_free(&names);
    return status;
}

static void warning_cb(void *context, const struct watch_status *watch)
{
    struct gathering *gathering = context;
    struct end_evidence evidence = {0};

    if (watch->files > 0 && watch->caught_up)
        evidence = jobs_end_evidence(gathering->store, watch->source, gathering->now);
    json_object_set_new(json_array_get(gathering->watches, gathering->watches_done++), "warning",
                        line_to_json(end_evidence_warning(&evidence)));
}

void status_add_details(struct store *store, json_t *status, int64_t now)
{
    watches_each(store, warning_cb,
                 &(struct gathering){store, now, .watches = json_object_get(status, "watches")});

    const json_t *destinations = json_object_get(status, "destinations");
    json_t *destination;
    size_t index;

    json_array_foreach (destinations, index, destination) {
        const char *name = text_member(destination, "name");

        json_object_set_new(destination, "owed",
                            number_to_json(deliveries_count_owed(store, name)));
        json_object_set_new(destination, "retriable",
                            number_to_json(messages_count_given_up(store, name, 0)));
    }
}
