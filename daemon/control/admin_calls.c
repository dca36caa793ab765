#include "daemon/control/admin_calls.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/settings/mute.h"
#include "daemon/settings/table.h"
#include "daemon/store/destinations.h"
#include "daemon/store/mutes.h"
#include "daemon/store/outbox.h"

enum {
    MAX_WHY_BYTES = 300
};

/* The flags that are keys of a [mute], by those keys' names. */
static json_t *keys_of(const struct call *call)
{
    json_t *keys = json_object();

    FOR_EACH_SETTING (key, SECTION_MUTE) {
        struct label flag = label_printf("%s", key->name);

        for (char *at = flag.text; (at = strchr(at, '_'));)
            *at = '-';
        if (call_flag(call, flag.text))
            json_set_text(keys, key->name, call_flag(call, flag.text));
    }
    return keys;
}

/* Gives a bare time of day its date, the first after `after`. Returns the key's time, or `after`.
 */
static int64_t complete_time(json_t *keys, const char *key, int64_t after)
{
    const char *text = text_member(keys, key);
    int64_t moment = text ? calendar_next_time_of_day(text, after) : UNKNOWN;

    if (moment == UNKNOWN)
        return text ? MAX(calendar_parse(text), after) : after;
    json_set_text(keys, key, utc_label(moment).text);
    return moment;
}

/* Sets its times, or fails the call. */
static void check_mute(const struct cycle *cycle, struct call *call, const json_t *keys,
                       struct stored_mute *stored)
{
    struct settings *mutes = settings_create();
    struct problems problems = {0};
    struct settings_report report = {0};
    const struct mute_settings *mute =
        mute_add(mutes, "", keys, cycle->settings, (struct place){&problems, .file = "mute"});

    stored->starts = mute->starts;
    stored->until = mute->until;
    if (problems_report(&problems, &report))
        call_fail(call, STATUS_USAGE, "%s", report.errors.items[0]);
    else if (!call_flag(call, "for") == !call_flag(call, "until"))
        call_fail(call, STATUS_USAGE, "say when the mute ends, with one of --for and --until");
    else if (call_flag(call, "for"))
        stored->until =
            call_end_of_duration(call, call_flag(call, "starts") ? mute->starts : cycle->now);
    if (call->status == STATUS_FINE && stored->until != UNKNOWN && stored->until <= cycle->now)
        call_fail(call, STATUS_USAGE, "its end, %s, has passed", local_label(stored->until).text);
    for (size_t i = 0;
         i < report.warnings.count && call->status == STATUS_FINE && !call->remark.text[0]; i++)
        if (stored->until == UNKNOWN || !strstr(report.warnings.items[i], "no end"))
            error_set(&call->remark, "warning: %s", report.warnings.items[i]);
    settings_report_free(&report);
    settings_destroy(mutes);
}

static void save_mute(struct cycle *cycle, struct call *call, const json_t *keys,
                      struct stored_mute mute)
{
    const char *why = call_flag(call, "why");
    int64_t id = mutes_next_id(cycle->store);
    struct label until = mute.until == UNKNOWN
                             ? label_printf("for ever")
                             : label_printf("until %s", local_label(mute.until).text);

    if (mute.starts > cycle->now)
        until = label_printf("from %s %s", local_label(mute.starts).text, until.text);
    mute.name = cycle_printf(cycle, "%" PRId64, id);
    mute.keys = strings_take(&cycle->texts, json_dumps(keys, JSON_COMPACT));
    mute.set_by = call->login;
    mute.why = why && *why ? strings_take(&cycle->texts, text_harmless(why, MAX_WHY_BYTES)) : NULL;
    mutes_add(cycle->store, &mute);
    cycle_note(cycle, "%s set mute %s on %s %s: %s", call->login, mute.name, mute.keys, until.text,
               mute.why ? mute.why : "no reason given");
    if (call_wants_json(call))
        call_print_json(call,
                        json_pack("{sI so so}", "id", (json_int_t)id, "starts",
                                  time_to_json(mute.starts), "until", time_to_json(mute.until)));
    else
        call_print(call, "%s", mute.name);
    if (!call->remark.text[0])
        error_set(&call->remark, "%s muted %s. To end it sooner: jobherald unmute %s",
                  json_object_size(keys) ? "those events are" : "all job and node events are",
                  until.text, mute.name);
}

void admin_mute(struct cycle *cycle, struct call *call)
{
    json_t *keys = keys_of(call);
    struct stored_mute mute = {0};

    complete_time(keys, "until", complete_time(keys, "starts", cycle->now));
    check_mute(cycle, call, keys, &mute);
    json_object_del(keys, "starts");
    json_object_del(keys, "until");
    if (call->status == STATUS_FINE)
        save_mute(cycle, call, keys, mute);
    json_decref(keys);
}

void admin_unmute(struct cycle *cycle, struct call *call)
{
    const char *id = call->request.operand;

    if (!mutes_remove(cycle->store, id)) {
        call_fail(call, STATUS_FAILED,
                  "no mute has that id; jobherald status lists them. A [mute] section ends when it "
                  "is removed from the settings");
        return;
    }
    cycle_note(cycle, "%s ended mute %s", call->login, id);
    call_print(call, "Mute %s has ended.", id);
}

/* The name as the state spells it, or NULL if it fails the call. */
static const char *find_destination(struct cycle *cycle, struct call *call)
{
    struct strings names = destinations_names(cycle->store);
    const char *found = NULL;

    for (size_t i = 0; i < names.count && !found; i++)
        if (strcasecmp(names.items[i], call->request.operand) == 0)
            found = cycle_printf(cycle, "%s", names.items[i]);
    if (!found)
        call_fail(call, STATUS_USAGE, "no such destination; there are: %s",
                  strings_take(&cycle->texts, strings_join(&names, ", ")));
    strings_free(&names);
    return found;
}

static void retry(struct cycle *cycle, struct call *call, const char *name,
                  struct destination_state *state)
{
    int64_t since =
        call_flag(call, "since") ? calendar_parse_since(call_flag(call, "since"), cycle->now) : 0;

    if (since == UNKNOWN) {
        call_fail(call, STATUS_USAGE,
                  "--since takes a duration such as 7d, or a date such as 2026-01-15 08:00");
        return;
    }
    if (!state->configured) {
        call_fail(call, STATUS_FAILED, "%s is not in the settings; put it back first", name);
        return;
    }

    int64_t count = outbox_requeue(cycle->store, name, since, cycle->now_ms);

    people_forget(cycle->store, name);
    state->retry_ms = state->losses = 0;
    cycle_note(cycle, "%s queued %" PRId64 " event%s again for %s", call->login, count,
               text_plural(count), name);
    if (call_wants_json(call))
        call_print_json(call,
                        json_pack("{ss sI}", "destination", name, "retried", (json_int_t)count));
    else
        call_print(call, "Queued again %" PRId64 " event%s that %s had given up.", count,
                   text_plural(count), name);
}

static void drop(struct cycle *cycle, struct call *call, const char *name,
                 struct destination_state *state)
{
    int64_t count = outbox_abandon(cycle->store, name, INT64_MAX, 0, FATE_DROPPED,
                                   cycle_printf(cycle, "by jobherald queue drop (%s)", call->login),
                                   cycle->now);

    /* So that the next alert is tried at once. */
    state->retry_ms = 0;
    cycle_note(cycle, "%s dropped %" PRId64 " event%s that waited for %s", call->login, count,
               text_plural(count), name);
    if (call_wants_json(call))
        call_print_json(call,
                        json_pack("{ss sI}", "destination", name, "dropped", (json_int_t)count));
    else
        call_print(call, "Dropped %" PRId64 " event%s that waited for %s.", count,
                   text_plural(count), name);
}

void admin_change_queue(struct cycle *cycle, struct call *call)
{
    const char *name = find_destination(cycle, call);

    if (!name)
        return;

    struct destination_state state = destinations_load(cycle->store, name);

    (call->request.kind == REQUEST_QUEUE_RETRY ? retry : drop)(cycle, call, name, &state);
    destinations_save(cycle->store, name, &state);
}
