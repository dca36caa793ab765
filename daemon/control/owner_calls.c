#include "daemon/control/owner_calls.h"

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/control/owner_mutes.h"
#include "daemon/deliver/recipients.h"
#include "daemon/inspect/explain.h"
#include "daemon/route/choices.h"
#include "daemon/route/reach.h"
#include "daemon/settings/filter.h"
#include "daemon/settings/quiet_hours.h"
#include "daemon/store/choices.h"
#include "daemon/store/jobs.h"

enum {
    MAX_WAYS_SHOWN = 12,
    MAX_AWAITED = 1000,
};

/* An event that stands for a job of the caller's, so that routes can be tried on it. With no job it
 * has only the login. */
static struct event event_of_caller(struct cycle *cycle, const struct call *call,
                                    const struct seen_job *job)
{
    struct event event = event_of_subject(EVENT_FAILED, job ? job->cluster : NULL, "", "");

    if (job)
        event.snapshot = job->snapshot;
    event.snapshot.user = call->login;
    event.owner_groups = strings_take(&cycle->texts, strings_join(&call->groups, ","));
    return event;
}

/* Only their jobs show which accounts and partitions are the caller's. Returns false if none is
 * known; the list then has an event with no job. */
static bool list_callers_jobs(struct cycle *cycle, const struct call *call, struct event_list *list)
{
    struct seen_jobs jobs = jobs_latest_of_owner(cycle->store, call->login);
    bool has_jobs = jobs.count > 0;

    for (size_t i = 0; i < MAX(jobs.count, 1); i++) {
        struct event event = event_of_caller(cycle, call, has_jobs ? jobs.items[i] : NULL);

        event_list_add(list, &event);
    }
    seen_jobs_free(&jobs);
    return has_jobs;
}

static struct router router_of_caller(struct cycle *cycle, const struct call *call)
{
    return (struct router){cycle->settings, cycle->now, cycle->command_mutes,
                           .choice = choices_load(cycle->store, call->login, &cycle->texts)};
}

/* The warnings that have an owner are written as their group. One by one, they would seem named. */
static void write_owned_events(struct buffer *out, int64_t events)
{
    const int64_t warnings = event_set_of_group(GROUP_WARNINGS);

    if ((warnings & EVENTS_OWNED & ~events) == 0)
        events |= warnings;
    event_set_write(out, events);
}

/* A group of which a mute has taken some kinds is written kind by kind. */
static bool seems_to_name_timeout(const struct router *router, struct way way)
{
    int64_t asked_for = way.route->filter.events;

    if (way.route == &router->settings->choice_route && router->choice.events)
        asked_for = router->choice.events;
    return event_set_takes_planned(way.events, EVENT_TIMEOUT) &&
           !event_set_takes_planned(asked_for, EVENT_TIMEOUT);
}

/* The caller's own ends that the condition leaves out, or NULL if it does something else. */
static const char *own_ends_left_out(const struct filter_condition *condition)
{
    if (condition->key == &filter_key_owners_doing)
        return "your own scancel, or a session that you leave";
    if (condition->key == filter_key_find("cancelled_by") && condition->globs.count == 1 &&
        strcmp(condition->globs.items[0], "!owner") == 0)
        return "your own scancel";
    return NULL;
}

/* Adds the way's conditions to `only`, and returns the one that reads better as an exception. The
 * keys user and group are left out: the caller matches them, and they name other people. */
static const char *describe_conditions(struct way way, struct buffer *only)
{
    const struct filter *filter = &way.route->filter;
    const char *except = NULL;

    for (size_t i = 0; i < filter->count; i++) {
        struct filter one = {.conditions = &filter->conditions[i], .count = 1};

        if (!own_ends_left_out(one.conditions))
            filter_describe(&one, FILTER_OWNER, FILTER_OUTCOME, false, only);
        else if (way.events & EVENTS_FAILURES)
            except = own_ends_left_out(one.conditions);
    }
    return except;
}

static json_t *way_to_json(const struct router *router, const char *login, struct way way)
{
    const struct route_settings *route = way.route;
    bool is_personal = way.destination->type->grouping == GROUPING_PER_OWNER;
    bool mentions = route->mention_owner && !is_personal && router->now >= router->choice.off_until;
    struct address address = {0};
    struct buffer names = {0};
    struct buffer only = {0};

    if (is_personal || mentions)
        address = recipients_address(router->settings, way.destination, login);

    const char *except = describe_conditions(way, &only);

    if (route->follow_mail_type)
        buffer_add_item(&only, " and ", "what --mail-type asks for");
    if (route->unmatched)
        buffer_add_item(&only, " and ", "what goes nowhere else");
    if (seems_to_name_timeout(router, way))
        buffer_add_item(&only, " and ", "ends that were not planned");
    write_owned_events(&names, way.events);

    struct label quiet_hours = {""};

    if (route->quiet_hours != UNKNOWN)
        quiet_hours = quiet_hours_label(route->quiet_hours);

    json_t *object = json_pack(
        "{so ss sb so sb so so so so}", "destination", line_to_json(way.destination->name), "type",
        way.destination->type->name, "personal", is_personal, "address",
        line_to_json(address.id ? address.id : address.look_up), "mention",
        mentions && (address.id || address.look_up), "events", line_to_json(buffer_text(&names)),
        "only", line_to_json(buffer_text(&only)), "except", line_to_json(except), "quiet_hours",
        line_to_json(quiet_hours.text));

    free(address.id);
    free(address.look_up);
    buffer_free(&names);
    buffer_free(&only);
    return object;
}

static json_t *ways_to_json(const struct router *router, const char *login, struct ways ways)
{
    json_t *array = json_array();

    for (size_t i = 0; i < ways.count; i++)
        json_array_append_new(array, way_to_json(router, login, ways.items[i]));
    return array;
}

static json_t *list_to_json(const struct strings *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, line_to_json(list->items[i]));
    return array;
}

static struct label recipient_label(const json_t *way)
{
    const char *address = text_member(way, "address");
    const char *mention = flag_member(way, "mention") ? ", mentioning you" : "";

    if (flag_member(way, "personal"))
        return label_printf("%s", address ? address : "no address is known for you; ask an admin");
    if (text_equal(text_member(way, "type"), "email"))
        return label_printf("a mail list");
    return label_printf("a channel%s", mention);
}

static void print_way(struct call *call, const json_t *way)
{
    call_print(call, "  %s (%s): %s", text_member(way, "destination"), recipient_label(way).text,
               text_member(way, "events"));
    if (text_member(way, "only"))
        call_print(call, "    only for %s", text_member(way, "only"));
    if (text_member(way, "except"))
        call_print(call, "    but not for %s", text_member(way, "except"));
    if (text_member(way, "quiet_hours"))
        call_print(call, "    held during %s", text_member(way, "quiet_hours"));
}

/* When `me off` ends, or `for_ever` if it does not. */
static struct label off_until_label(const struct owner_choice *choice, const char *for_ever)
{
    if (choice->off_until == OFF_FOR_EVER)
        return label_printf("%s", for_ever);
    return local_label(choice->off_until);
}

static void print_view(struct cycle *cycle, struct call *call, const struct owner_choice *choice,
                       const json_t *ways, const json_t *mutes, bool has_jobs,
                       const struct strings *awaited)
{
    const struct strings *may_choose = &cycle->settings->may_choose;

    if (cycle->now >= choice->off_until)
        call_print(call, "Alerts for %s are on%s.", call->login,
                   json_array_size(mutes) > 0 ? ", except for what an admin has muted" : "");
    else
        call_print(call, "Alerts for %s are off until %s: no mention, direct message or mail.",
                   call->login, off_until_label(choice, "`jobherald me on`").text);
    owner_mutes_print(call, mutes);
    if (json_array_size(ways) > 0)
        call_print(call, "Your jobs' events go to:");
    else
        call_print(call, "No route sends your jobs' events to people.");
    for (size_t i = 0; i < MIN(json_array_size(ways), MAX_WAYS_SHOWN); i++)
        print_way(call, json_array_get(ways, i));
    if (json_array_size(ways) > MAX_WAYS_SHOWN)
        call_print(call, "  and %zu more, which --json lists",
                   json_array_size(ways) - MAX_WAYS_SHOWN);
    if (!has_jobs)
        call_print(call, "No recent job of yours is known, so this leaves out any route that goes "
                         "by a job's account, partition or cluster.");
    if (may_choose->count > 0)
        call_print(call, "With `jobherald me via` you may choose: %s.",
                   strings_take(&cycle->texts, strings_join(may_choose, ", ")));
    if (awaited->count > 0)
        call_print(call, "You will be notified of the end of: %s.",
                   strings_take(&cycle->texts, strings_join(awaited, ", ")));
}

void owner_view(struct cycle *cycle, struct call *call)
{
    struct router router = router_of_caller(cycle, call);
    const struct owner_choice *choice = &router.choice;
    struct strings awaited = awaited_labels(cycle->store, call->login);
    struct event_list jobs = {0};
    bool has_jobs = list_callers_jobs(cycle, call, &jobs);
    bool is_off = cycle->now < choice->off_until;
    bool off_ends = is_off && choice->off_until != OFF_FOR_EVER;
    struct ways reach = reach_ways(&router, &jobs);
    json_t *ways = ways_to_json(&router, call->login, reach);
    json_t *mutes = owner_mutes_to_json(&router, &jobs, reach);

    if (call_wants_json(call))
        call_print_json(call, json_pack("{so sb so so sO sO so so}", "user",
                                        line_to_json(call->login), "off", is_off, "off_until",
                                        time_to_json(off_ends ? choice->off_until : UNKNOWN), "via",
                                        line_to_json(choices_via(&router) ? choice->via : NULL),
                                        "ways", ways, "mutes", mutes, "may_choose",
                                        list_to_json(&cycle->settings->may_choose), "notify",
                                        list_to_json(&awaited)));
    else
        print_view(cycle, call, choice, ways, mutes, has_jobs, &awaited);
    free(reach.items);
    json_decref(mutes);
    json_decref(ways);
    event_list_free(&jobs);
    strings_free(&awaited);
}

static void choose_off(const struct cycle *cycle, struct call *call, struct owner_choice *choice)
{
    choice->off_until =
        call_flag(call, "for") ? call_end_of_duration(call, cycle->now) : OFF_FOR_EVER;
    if (call->status == EXIT_FINE)
        call_print(call, "You get no mention, direct message or mail until %s.",
                   off_until_label(choice, "you run: jobherald me on").text);
}

static void choose_via(struct cycle *cycle, struct call *call, struct owner_choice *choice)
{
    const struct settings *settings = cycle->settings;
    const struct destination_settings *wanted =
        settings_find_destination(settings, call->request.operand);

    if (wanted && strings_contain(&settings->may_choose, wanted->name)) {
        choice->via = wanted->name;
        call_print(call, "Your alerts go by %s.", wanted->name);
    } else if (strcasecmp(call->request.operand, "default") == 0) {
        choice->via = NULL;
        call_print(call, "Your alerts go where the site sends them.");
    } else {
        call_fail(call, EXIT_USAGE, "you may choose among: %s, default",
                  strings_take(&cycle->texts, strings_join(&settings->may_choose, ", ")));
    }
}

static void choose_events(struct call *call, struct owner_choice *choice)
{
    struct buffer names = {0};

    if (strcasecmp(call->request.operand, "default") == 0) {
        choice->events = 0;
        call_print(call, "You are notified of the events that the site has chosen.");
    } else if (event_set_parse(call->request.operand, &choice->events, &call->remark) < 0) {
        call->status = EXIT_USAGE;
    } else if (!(choice->events &= EVENTS_OWNED | EVENTS_NAMED)) {
        call_fail(call, EXIT_USAGE,
                  "name events about jobs, such as failures, completed or stuck. For none: "
                  "jobherald me off");
    } else {
        write_owned_events(&names, choice->events);
        call_print(call, "You are notified of: %s.", buffer_text(&names));
    }
    buffer_free(&names);
}

static void remind_if_off(const struct cycle *cycle, struct call *call,
                          const struct owner_choice *choice)
{
    if (cycle->now < choice->off_until)
        call_print(call, "But your alerts are off. To get them: jobherald me on");
}

void owner_choose(struct cycle *cycle, struct call *call)
{
    const struct control_request *request = &call->request;
    const char *command = request_rules[request->kind].command;
    struct owner_choice before = choices_load(cycle->store, call->login, &cycle->texts);
    struct owner_choice choice = before;

    if (request->kind == REQUEST_ME_OFF) {
        choose_off(cycle, call, &choice);
    } else if (request->kind == REQUEST_ME_ON) {
        choice.off_until = 0;
        call_print(call, "Your alerts are on.");
    } else if (cycle->settings->may_choose.count == 0) {
        call_fail(call, EXIT_FAILED,
                  "this site offers no choice: an admin would have to set may_choose in [users]");
    } else if (request->kind == REQUEST_ME_VIA) {
        choose_via(cycle, call, &choice);
    } else {
        choose_events(call, &choice);
    }
    if (call->status != EXIT_FINE)
        return;
    if (request->operand)
        remind_if_off(cycle, call, &choice);
    if (choice.off_until == before.off_until && choice.events == before.events &&
        text_equal(choice.via, before.via))
        return;
    choices_save(cycle->store, call->login, &choice);
    if (request->operand)
        cycle_note(cycle, "%s ran %s %.200s", call->login, command, request->operand);
    else if (call_flag(call, "for"))
        cycle_note(cycle, "%s ran %s --for %.200s", call->login, command, call_flag(call, "for"));
    else
        cycle_note(cycle, "%s ran %s", call->login, command);
}

/* A destination that has no address for the owner passes their messages to its fallback. */
static bool reaches_owner(const struct router *router, const struct event *job)
{
    const struct destination_settings *destination = reach_awaited(router, job);

    if (!destination)
        return false;
    if (destination->type->grouping != GROUPING_PER_OWNER || destination->fallback)
        return true;

    struct address address = recipients_address(router->settings, destination, job->snapshot.user);
    bool has_address = address.id || address.look_up;

    free(address.id);
    free(address.look_up);
    return has_address;
}

/* A job that has not been seen yet is taken to be like one of the caller's others. */
static bool can_tell_end(struct cycle *cycle, const struct call *call, const char *label)
{
    struct router router = router_of_caller(cycle, call);
    struct label id = label_printf("%.*s", (int)strcspn(label, "_+"), label);
    struct seen_job *job = jobs_find_of_owner(cycle->store, call->login, id.text, 0, 0);
    struct event_list jobs = {0};
    bool can = false;

    if (job) {
        struct event event = event_of_caller(cycle, call, job);

        event_list_add(&jobs, &event);
    } else {
        list_callers_jobs(cycle, call, &jobs);
    }
    for (size_t i = 0; i < jobs.count && !can; i++)
        can = reaches_owner(&router, jobs.items[i]);
    event_list_free(&jobs);
    seen_job_destroy(job);
    return can;
}

void owner_await(struct cycle *cycle, struct call *call)
{
    const char *label = call->request.operand;
    struct strings awaited = awaited_labels(cycle->store, call->login);
    bool is_valid = explain_label_is_valid(label) && strlen(label) < sizeof(struct label);
    struct job_progress job =
        is_valid ? explain_progress(cycle->store, label, call->login) : (struct job_progress){0};
    struct owner_choice choice = choices_load(cycle->store, call->login, &cycle->texts);

    if (!is_valid) {
        call_fail(call, EXIT_USAGE, "name one job or array, such as 242645 or 49_1");
    } else if (job.end) {
        call_print(call, "It has already ended: %s", job.end);
    } else if (!choices_can_notify(cycle->settings)) {
        call_fail(call, EXIT_FAILED, "this site sends no mention, direct message or mail");
    } else if (!can_tell_end(cycle, call, label)) {
        call_fail(call, EXIT_FAILED, "%s",
                  job.is_known ? "no destination reaches you for that job; ask an admin"
                               : "no destination is known to reach you; try again once the job has "
                                 "been seen, or ask an admin");
    } else if (awaited.count >= MAX_AWAITED) {
        call_fail(call, EXIT_FAILED, "you await %d jobs already", MAX_AWAITED);
    } else {
        awaited_add(cycle->store, call->login, label, cycle->now);
        cycle_note(cycle, "%s ran me notify %s", call->login, label);
        if (job.is_known)
            call_print(call, "You will be notified when %s ends.", label);
        else
            call_print(call,
                       "No job %s of yours has been seen yet. If it is yours, you will "
                       "be notified when it ends.",
                       label);
        remind_if_off(cycle, call, &choice);
    }
    free(job.end);
    strings_free(&awaited);
}
