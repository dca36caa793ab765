#include "daemon/control/owner_calls.h"

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "daemon/inspect/explain.h"
#include "daemon/route/choices.h"
#include "daemon/store/choices.h"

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
