#include "daemon/control/owner_calls.h"

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/deliver/outgoing.h"
#include "daemon/inspect/explain.h"
#include "daemon/route/route.h"
#include "daemon/settings/filter.h"
#include "daemon/settings/quiet_hours.h"
#include "daemon/store/choices.h"

enum {
    MAX_WAYS_SHOWN = 12
};

/* `destination` is NULL for a name with placeholders. */
static json_t *way_of(const struct router *router, const char *login, const char *name,
                      const struct destination_settings *destination, int64_t events,
                      const struct route_settings *route)
{
    bool is_personal = destination && destination->type->grouping == GROUPING_PER_OWNER;
    bool mentions = route->mention_owner && !is_personal && router->now >= router->choice.off_until;
    struct address address = is_personal || (mentions && destination)
                                 ? recipients_address(router->settings, destination, login)
                                 : (struct address){0};
    struct buffer names = {0};
    struct buffer only = {0};

    /* The caller has passed the keys user and group, whose globs would show other people's names.
     */
    filter_describe(&route->filter, FILTER_OWNER, FILTER_OUTCOME, false, &only);
    if (route->follow_mail_type)
        buffer_add_item(&only, " and ", "what --mail-type asks for");
    if (route->unmatched)
        buffer_add_item(&only, " and ", "what goes nowhere else");
    event_set_write(&names, events);

    json_t *way = json_pack(
        "{so sb so sb so so so}", "destination", line_to_json(name), "personal", is_personal,
        "address", line_to_json(address.id ? address.id : address.look_up), "mention",
        mentions && (!destination || address.id || address.look_up), "events",
        line_to_json(buffer_text(&names)), "only", line_to_json(buffer_text(&only)), "quiet_hours",
        line_to_json(route->quiet_hours == UNKNOWN ? NULL
                                                   : quiet_hours_label(route->quiet_hours).text));

    free(address.id);
    free(address.look_up);
    buffer_free(&names);
    buffer_free(&only);
    return way;
}

static json_t *ways_of(const struct router *router, const struct event *someone)
{
    const struct settings *settings = router->settings;
    const char *login = someone->snapshot.user;
    struct target own = choices_own_target(router, someone);
    json_t *ways = json_array();

    if (own.destination)
        json_array_append_new(
            ways, way_of(router, login, own.destination->name, own.destination,
                         router->choice.events ? router->choice.events : EVENTS_FAILURES,
                         &settings->choice_route));
    for (const struct route_settings *route = settings->routes;
         route < settings->routes + settings->route_count; route++) {
        for (size_t i = 0; i < route->to.count && (route->filter.events & EVENTS_OWNED) &&
                           filter_passes(&route->filter, FILTER_PERSON, someone);
             i++) {
            const struct destination_settings *destination =
                settings_find_destination(settings, route->to.items[i]);
            bool may_choose = strings_contain(&settings->may_choose, route->to.items[i]);

            if (may_choose && choices_via(router))
                destination = choices_via(router);
            if ((!may_choose || !router->choice.events) &&
                (!destination || destination->type->grouping != GROUPING_NONE))
                json_array_append_new(
                    ways,
                    way_of(router, login, destination ? destination->name : route->to.items[i],
                           destination, route->filter.events & EVENTS_OWNED, route));
        }
    }
    return ways;
}

static json_t *list_to_json(const struct strings *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, line_to_json(list->items[i]));
    return array;
}

static void print_way(struct call *call, const json_t *way)
{
    const char *address = text_member(way, "address");
    const char *only = text_member(way, "only");
    const char *quiet = text_member(way, "quiet_hours");
    struct label how =
        !flag_member(way, "personal")
            ? label_printf("%s%s",
                           strchr(text_member(way, "destination"), '{')
                               ? "the channel so named for each job"
                               : "a channel",
                           flag_member(way, "mention") ? ", mentioning you" : "")
            : label_printf("%s", address ? address : "no address is known for you; ask an admin");

    call_print(call, "  %s (%s): %s%s%s%s%s", text_member(way, "destination"), how.text,
               text_member(way, "events"), only ? "; only for " : "", only ? only : "",
               quiet ? "; held during " : "", quiet ? quiet : "");
}

static void print_view(struct cycle *cycle, struct call *call, const struct owner_choice *choice,
                       const json_t *ways, const struct strings *awaited)
{
    const struct strings *may_choose = &cycle->settings->may_choose;

    if (cycle->now >= choice->off_until)
        call_print(call, "Alerts for %s are on.", call->login);
    else
        call_print(call, "Alerts for %s are off until %s: no mention, direct message or mail.",
                   call->login,
                   choice->off_until == OFF_FOR_EVER ? "`jobherald me on`"
                                                     : local_label(choice->off_until).text);
    call_print(call, json_array_size(ways) > 0 ? "Your jobs' events go to:"
                                               : "No route sends your jobs' events to people.");
    for (size_t i = 0; i < MIN(json_array_size(ways), MAX_WAYS_SHOWN); i++)
        print_way(call, json_array_get(ways, i));
    if (json_array_size(ways) > MAX_WAYS_SHOWN)
        call_print(call, "  and %zu more, which --json lists",
                   json_array_size(ways) - MAX_WAYS_SHOWN);
    if (may_choose->count > 0)
        call_print(call, "With `jobherald me via` you may choose: %s.",
                   strings_take(&cycle->texts, strings_join(may_choose, ", ")));
    if (awaited->count > 0)
        call_print(call, "You will be told of the end of: %s.",
                   strings_take(&cycle->texts, strings_join(awaited, ", ")));
}

void owner_view(struct cycle *cycle, struct call *call)
{
    struct router router = {cycle->settings, cycle->now,
                            .choice = choices_load(cycle->store, call->login)};
    const struct owner_choice *choice = &router.choice;
    struct strings awaited = awaited_labels(cycle->store, call->login);
    /* An event of theirs that their choice takes. */
    struct event someone = event_of_subject(
        choice->events ? (enum event_kind)(ffsll(choice->events) - 1) : EVENT_FAILED, NULL, "", "");
    bool is_off = cycle->now < choice->off_until;

    someone.snapshot.user = call->login;
    someone.owner_groups = strings_take(&cycle->texts, strings_join(&call->groups, ","));

    json_t *ways = ways_of(&router, &someone);

    if (call_wants_json(call))
        call_print_json(
            call,
            json_pack("{so sb so so sO so so}", "user", line_to_json(call->login), "off", is_off,
                      "off_until",
                      time_to_json(is_off && choice->off_until != OFF_FOR_EVER ? choice->off_until
                                                                               : UNKNOWN),
                      "via", line_to_json(choices_via(&router) ? choice->via.text : NULL), "ways",
                      ways, "may_choose", list_to_json(&cycle->settings->may_choose), "notify",
                      list_to_json(&awaited)));
    else
        print_view(cycle, call, choice, ways, &awaited);
    json_decref(ways);
    strings_free(&awaited);
}

enum {
    MAX_AWAITED = 1000
};

static void choose_off(const struct cycle *cycle, struct call *call, struct owner_choice *choice)
{
    choice->off_until =
        call_flag(call, "for") ? call_end_of_duration(call, cycle->now) : OFF_FOR_EVER;
    if (call->status == STATUS_FINE)
        call_print(call, "You get no mention, direct message or mail until %s.",
                   choice->off_until == OFF_FOR_EVER ? "you run: jobherald me on"
                                                     : local_label(choice->off_until).text);
}

static void choose_via(struct cycle *cycle, struct call *call, struct owner_choice *choice)
{
    const struct settings *settings = cycle->settings;
    const struct destination_settings *wanted =
        settings_find_destination(settings, call->request.operand);

    if (wanted && strings_contain(&settings->may_choose, wanted->name)) {
        choice->via = label_printf("%s", wanted->name);
        call_print(call, "Your alerts go by %s.", wanted->name);
    } else if (strcasecmp(call->request.operand, "default") == 0) {
        choice->via.text[0] = '\0';
        call_print(call, "Your alerts go where the site sends them.");
    } else {
        call_fail(call, STATUS_USAGE, "you may choose among: %s, default",
                  strings_take(&cycle->texts, strings_join(&settings->may_choose, ", ")));
    }
}

static void choose_events(struct call *call, struct owner_choice *choice)
{
    struct buffer names = {0};

    if (strcasecmp(call->request.operand, "default") == 0) {
        choice->events = 0;
        call_print(call, "You are told of the events that the site has chosen.");
    } else if (event_set_parse(call->request.operand, &choice->events, &call->remark) < 0) {
        call->status = STATUS_USAGE;
    } else if (!(choice->events &= EVENTS_OWNED)) {
        call_fail(call, STATUS_USAGE,
                  "name events about jobs, such as failures, completed or stuck. For none: "
                  "jobherald me off");
    } else {
        event_set_write(&names, choice->events);
        call_print(call, "You are told of: %s.", buffer_text(&names));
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
    struct owner_choice before = choices_load(cycle->store, call->login);
    struct owner_choice choice = before;

    if (request->kind == REQUEST_ME_OFF) {
        choose_off(cycle, call, &choice);
    } else if (request->kind == REQUEST_ME_ON) {
        choice.off_until = 0;
        call_print(call, "Your alerts are on.");
    } else if (cycle->settings->may_choose.count == 0) {
        call_fail(call, STATUS_FAILED,
                  "this site offers no choice: an admin would have to set may_choose in [users]");
    } else if (request->kind == REQUEST_ME_VIA) {
        choose_via(cycle, call, &choice);
    } else {
        choose_events(call, &choice);
    }
    if (call->status != STATUS_FINE)
        return;
    if (request->operand)
        remind_if_off(cycle, call, &choice);
    if (choice.off_until == before.off_until && choice.events == before.events &&
        text_equal(choice.via.text, before.via.text))
        return;
    choices_save(cycle->store, call->login, &choice);
    cycle_note(cycle, "%s ran %s%s%.200s", call->login, request_rules[request->kind].command,
               request->operand         ? " "
               : call_flag(call, "for") ? " --for "
                                        : "",
               request->operand         ? request->operand
               : call_flag(call, "for") ? call_flag(call, "for")
                                        : "");
}

void owner_await(struct cycle *cycle, struct call *call)
{
    const char *label = call->request.operand;
    struct strings awaited = awaited_labels(cycle->store, call->login);
    bool is_valid = explain_label_is_valid(label) && strlen(label) < sizeof(struct label);
    struct job_progress job =
        is_valid ? explain_progress(cycle->store, label, call->login) : (struct job_progress){0};
    struct owner_choice choice = choices_load(cycle->store, call->login);

    if (!is_valid) {
        call_fail(call, STATUS_USAGE, "name one job or array, such as 242645 or 49_1");
    } else if (job.end) {
        call_print(call, "It has already ended: %s", job.end);
    } else if (!choices_can_notify(cycle->settings)) {
        call_fail(call, STATUS_FAILED, "this site sends no mention, direct message or mail");
    } else if (awaited.count >= MAX_AWAITED) {
        call_fail(call, STATUS_FAILED, "you await %d jobs already", MAX_AWAITED);
    } else {
        awaited_add(cycle->store, call->login, label, cycle->now);
        cycle_note(cycle, "%s ran me notify %s", call->login, label);
        call_print(call,
                   job.is_known ? "You will be told when %s ends."
                                : "No job %s of yours has been seen yet. If it is yours, you will "
                                  "be told when it ends.",
                   label);
        remind_if_off(cycle, call, &choice);
    }
    free(job.end);
    strings_free(&awaited);
}
