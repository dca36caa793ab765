#include "cli/explain_array.h"

#include <inttypes.h>

#include "cli/print_wrapped.h"
#include "common/base/calendar.h"
#include "common/base/map.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "common/model/event_kind.h"
#include "common/model/task_list.h"
#include "daemon/message/event_lists.h"

enum {
    MAX_LIST_BYTES = 4000
};

/* Tasks that came to the same thing. */
struct task_group {
    struct ranges tasks;
    char text[];
};

static const json_t *job_at(const json_t *explanations, size_t index)
{
    return json_object_get(json_array_get(explanations, index), "job");
}

bool explain_is_one_array(const json_t *explanations)
{
    const json_t *first = job_at(explanations, 0);

    for (size_t i = 0; i < json_array_size(explanations); i++)
        if (!text_member(job_at(explanations, i), "array_job_id") ||
            !text_equal(text_member(job_at(explanations, i), "cluster"),
                        text_member(first, "cluster")))
            return false;
    return true;
}

void explain_print_filter_values(const json_t *job)
{
    static const char *const names[] = {"account", "partition", "qos", "nodes"};
    struct buffer line = {0};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (text_member(job, names[i]))
            buffer_printf_item(&line, ", ", "%s %s", names[i], text_member(job, names[i]));
    if (line.length > 0)
        print_wrapped(0, "With %s", buffer_text(&line));
    buffer_free(&line);
}

static void add_to_group(struct map *groups, const char *text, const char *label)
{
    size_t size = strlen(text) + 1;
    struct task_group *group = map_get(groups, span_of(text), sizeof(*group) + size);

    memcpy(group->text, text, size);
    ranges_add(&group->tasks, label, false);
}

static void print_groups(const char *heading, struct map *groups)
{
    if (map_count(groups) > 0)
        puts(heading);
    MAP_EACH (struct task_group, group, groups) {
        struct buffer tasks = {0};

        ranges_write(&group->tasks, &tasks, MAX_LIST_BYTES);
        print_wrapped(2, "%s: %s", group->text, buffer_text(&tasks));
        buffer_free(&tasks);
    }
    map_free(groups);
}

static void add_fates(struct map *groups, const json_t *event, const char *label)
{
    const json_t *delivery;
    size_t index;

    json_array_foreach (json_object_get(event, "deliveries"), index, delivery) {
        const char *fate = text_member(delivery, "fate");
        bool is_sent = text_equal(fate, "sent");
        const json_t *teller = json_object_get(delivery, "told_by");
        char *text =
            teller
                ? xasprintf("%s, in the message \"%s\", which is %s",
                            text_member(delivery, "destination"), text_member(teller, "summary"),
                            text_member(teller, "fate"))
                : xasprintf("%s, %s%s%s", text_member(delivery, "destination"),
                            text_equal(fate, "folded") ? "in the next summary" : fate,
                            is_sent ? " " : "",
                            is_sent ? local_label(time_member(delivery, "answered_at")).text : "");

        add_to_group(groups, text, label);
        free(text);
    }
    if (text_member(event, "why_none")) {
        char *text = xasprintf("nobody, as %s", text_member(event, "why_none"));

        add_to_group(groups, text, label);
        free(text);
    }
}

static bool is_trouble(const json_t *event)
{
    struct error err;
    int64_t kind;

    return event_set_parse(text_member(event, "event"), &kind, &err) == 0 &&
           (kind & (EVENTS_FAILURES | EVENT_BIT(EVENT_STUCK)));
}

static void print_states(const json_t *explanations)
{
    struct map states = {0};
    struct buffer line = {0};

    for (size_t i = 0; i < json_array_size(explanations); i++) {
        const json_t *job = job_at(explanations, i);
        const char *state = flag_member(json_array_get(explanations, i), "held")
                                ? "held"
                                : text_member(job, "state");

        counts_add(&states, state);
        ((struct count *)map_find(&states, span_of(state)))->times +=
            MAX(task_list_count(text_member(job, "array_task_id")), 1) - 1;
    }
    counts_sort(&states);
    MAP_EACH (struct count, count, &states)
        buffer_printf_item(&line, ", ", "%" PRId64 " %s", count->times, count->name);
    print_wrapped(0, "Tasks: %s", buffer_text(&line));
    buffer_free(&line);
    map_free(&states);
}

void explain_print_array(const json_t *explanations)
{
    const json_t *first = job_at(explanations, 0);
    const char *title = text_member(json_array_get(explanations, 0), "title");
    const char *user = text_member(first, "user");
    struct map causes = {0};
    struct map fates = {0};

    for (size_t i = 0; i < json_array_size(explanations); i++) {
        const json_t *task = json_array_get(explanations, i);
        const json_t *event;
        size_t index;

        json_array_foreach (json_object_get(task, "events"), index, event) {
            if (!is_trouble(event))
                continue;
            add_to_group(&causes, text_member(event, "cause_name"), text_member(task, "label"));
            add_fates(&fates, event, text_member(task, "label"));
        }
    }
    print_coloured(COLOUR_BOLD, 0, "Array %s (%s) of %s, on cluster %s",
                   text_member(first, "array_job_id"), title ? title : "no name",
                   user ? user : "an unknown owner", text_member(first, "cluster"));
    explain_print_filter_values(first);
    print_states(explanations);
    print_groups("What went wrong:", &causes);
    print_groups("Who was told of that:", &fates);
    print_wrapped(0, "For one task's timeline, name it: jobherald explain %s_TASK",
                  text_member(first, "array_job_id"));
}
