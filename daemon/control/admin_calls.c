#include "daemon/control/admin_calls.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/settings/destination.h"
#include "daemon/settings/validate.h"
#include "daemon/settings/value.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/mutes.h"

enum {
    MAX_WHY_BYTES = 300
};

/* The call's flags that are keys of a [mute], as an object of texts under those keys' names. */
static json_t *keys_of(const struct call *call)
{
    json_t *keys = json_object();

    FOR_EACH_SETTING (key, SECTION_MUTE)
        if (call_flag(call, key->name))
            json_set_text(keys, key->name, call_flag(call, key->name));
    for (size_t i = 0; i < filter_key_count; i++) {
        const char *text = call_flag(call, filter_key_flag(&filter_keys[i]).text);

        if (text)
            json_set_text(keys, filter_keys[i].setting.name, text);
    }
    return keys;
}

/* Adds to `mutes` what a [mute] section with those keys would be. */
static struct mute_settings *add_mute(struct settings *mutes, const char *name, const json_t *keys,
                                      struct place place)
{
    struct mute_settings *mute = settings_add_section(mutes, SECTION_MUTE, name);

    FOR_EACH_SETTING (key, SECTION_MUTE) {
        const char *text = text_member(keys, key->name);

        if (text)
            setting_store(&(struct setting_value){key, text, .place = place}, mute);
    }
    for (size_t i = 0; i < filter_key_count; i++) {
        const char *text = text_member(keys, filter_keys[i].setting.name);

        if (text)
            setting_store_condition(&filter_keys[i], text, place, &mute->filter);
    }
    return mute;
}

static void load_mute_cb(void *mutes, const struct stored_mute *stored)
{
    if (!stored->keys)
        return;

    json_t *keys = json_loads(stored->keys, 0, NULL);
    /* The keys were checked when the mute was set, so their problems have no place to go. */
    struct mute_settings *mute = add_mute(mutes, stored->name, keys, (struct place){0});

    mute->starts = stored->starts;
    mute->until = stored->until;
    if (stored->why)
        mute->description = xasprintf("set by %s: %s", stored->set_by, stored->why);
    else
        mute->description = xasprintf("set by %s", stored->set_by);
    json_decref(keys);
}

struct settings *command_mutes_load(struct store *store, int64_t now)
{
    struct settings *mutes = settings_create();

    mutes_each(store, now, load_mute_cb, mutes);
    return mutes;
}

/* If the key is a bare time of day, replaces it with the first such time after `after`. Returns the
 * key's time, or `after` if that is later or the key is missing. */
static int64_t complete_time(json_t *keys, const char *key, int64_t after)
{
    const char *text = text_member(keys, key);

    if (!text)
        return after;

    int64_t moment = calendar_next_time_of_day(text, after);

    if (moment == UNKNOWN)
        return MAX(calendar_parse(text), after);
    json_set_text(keys, key, utc_label(moment).text);
    return moment;
}

/* Sets the times of `stored`, and makes the first warning the call's remark; or fails the call. */
static void check_mute(const struct cycle *cycle, struct call *call, const json_t *keys,
                       struct stored_mute *stored)
{
    struct settings *mutes = settings_create();
    struct problems problems = {0};
    struct settings_report report = {0};
    struct place place = {&problems, .file = "mute"};
    struct mute_settings *mute = add_mute(mutes, "", keys, place);

    if (!call_flag(call, "for") == !call_flag(call, "until"))
        call_fail(call, EXIT_USAGE, "say when the mute ends, with one of --for and --until");
    else if (call_flag(call, "for"))
        mute->until =
            call_end_of_duration(call, mute->starts == UNKNOWN ? cycle->now : mute->starts);
    if (call->status == EXIT_FINE && mute->until != UNKNOWN && mute->until <= cycle->now)
        call_fail(call, EXIT_USAGE, "its end, %s, has passed", local_label(mute->until).text);

    destination_resolve_all(cycle->settings, place, &mute->to);
    mute_check(place, mute);
    if (problems_report(&problems, &report))
        call_fail(call, EXIT_USAGE, "%s", report.errors.items[0]);
    else if (call->status == EXIT_FINE && report.warnings.count > 0)
        error_set(&call->remark, "warning: %s", report.warnings.items[0]);

    stored->starts = mute->starts;
    stored->until = mute->until;
    settings_report_free(&report);
    settings_destroy(mutes);
}

/* "until ...", "for ever", or either after "from ...". */
static struct label period_label(const struct stored_mute *mute, int64_t now)
{
    struct label end = label_printf("for ever");

    if (mute->until != UNKNOWN)
        end = label_printf("until %s", local_label(mute->until).text);
    if (mute->starts > now)
        return label_printf("from %s %s", local_label(mute->starts).text, end.text);
    return end;
}

static void save_mute(struct cycle *cycle, struct call *call, const json_t *keys,
                      struct stored_mute mute)
{
    const char *why = call_flag(call, "why");
    int64_t id = mutes_next_id(cycle->store);
    struct label period = period_label(&mute, cycle->now);

    mute.name = cycle_printf(cycle, "%" PRId64, id);
    mute.keys = strings_take(&cycle->texts, json_dumps(keys, JSON_COMPACT));
    mute.set_by = call->login;
    if (why && *why)
        mute.why = strings_take(&cycle->texts, text_harmless(why, MAX_WHY_BYTES));
    mutes_add(cycle->store, &mute);
    cycle_note(cycle, "%s set mute %s on %s %s: %s", call->login, mute.name, mute.keys, period.text,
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
                  period.text, mute.name);
}

void admin_mute(struct cycle *cycle, struct call *call)
{
    json_t *keys = keys_of(call);
    struct stored_mute mute = {0};

    complete_time(keys, "until", complete_time(keys, "starts", cycle->now));
    check_mute(cycle, call, keys, &mute);
    json_object_del(keys, "starts");
    json_object_del(keys, "until");
    if (call->status == EXIT_FINE)
        save_mute(cycle, call, keys, mute);
    json_decref(keys);
}

void admin_unmute(struct cycle *cycle, struct call *call)
{
    const char *id = call->request.operand;

    if (!mutes_remove(cycle->store, id)) {
        call_fail(call, EXIT_FAILED,
                  "no mute has that id; jobherald status lists them. A [mute] section ends when it "
                  "is removed from the settings");
        return;
    }
    cycle_note(cycle, "%s ended mute %s", call->login, id);
    call_print(call, "Mute %s has ended.", id);
}

/* The call's operand, as the state spells that destination. Fails the call and returns NULL if
 * there is none. */
static const char *find_destination(struct cycle *cycle, struct call *call)
{
    struct strings names = destinations_names(cycle->store);
    const char *found = NULL;

    for (size_t i = 0; i < names.count && !found; i++)
        if (strcasecmp(names.items[i], call->request.operand) == 0)
            found = cycle_printf(cycle, "%s", names.items[i]);
    if (!found)
        call_fail(call, EXIT_USAGE, "no such destination; there are: %s",
                  strings_take(&cycle->texts, strings_join(&names, ", ")));
    strings_free(&names);
    return found;
}

static void retry(struct cycle *cycle, struct call *call, const char *name,
                  struct destination_state *state)
{
    const char *given = call_flag(call, "since");
    int64_t since = given ? calendar_parse_since(given, cycle->now) : 0;

    if (since == UNKNOWN) {
        call_fail(call, EXIT_USAGE,
                  "--since takes a duration such as 7d, or a date such as 2026-01-15 08:00");
        return;
    }
    if (!state->configured) {
        call_fail(call, EXIT_FAILED, "%s is not in the settings; put it back first", name);
        return;
    }

    int64_t count = messages_retry(cycle->store, name, since, cycle->now_ms);

    people_forget(cycle->store, name);
    groups_end_retry_delays(cycle->store, name, cycle->now_ms);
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
    struct abandonment how = {MESSAGE_DROPPED,
                              cycle_printf(cycle, "by jobherald queue drop (%s)", call->login),
                              cycle->now, .before_ms = INT64_MAX};
    int64_t count = messages_abandon(cycle->store, name, &how);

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

    if (call->request.kind == REQUEST_QUEUE_RETRY)
        retry(cycle, call, name, &state);
    else
        drop(cycle, call, name, &state);
    destinations_save(cycle->store, name, &state);
}
