/* The texts of an event with no job come back from the store as they went in. */
#include "daemon/store/events.h"

#include "daemon/message/alert.h"
#include "daemon/message/message.h"
#include "daemon/store/open.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static const struct {
    struct event_text text;
    const char *full;
    const char *minimal;
} cases[] = {
    {{.summary = "s", "In /a.", "One.\nTwo.", NULL}, "In /a.|One.|Two.", "One.|Two."},
    {{.summary = "s", "In a.", "One.", NULL}, "In a.|One.", "One."},
    {{.summary = "s", NULL, "3 x a/b\nTwo.", NULL}, "3 x a/b|Two.", "3 x a/b|Two."},
    {{.summary = "s", NULL, NULL, NULL}, "", ""},
};

static void keep_cb(void *events, const struct stored_event *stored)
{
    event_list_add(events, &stored->event);
}

static const char *hints_of(const struct event *event, bool minimal)
{
    struct message message = alert_compose(event, minimal);
    struct buffer hints = {0};

    for (size_t i = 0; i < message.hints.count; i++)
        buffer_add_item(&hints, "|", line_text(&message.hints.items[i]));
    message_free(&message);
    return sandbox_keep(buffer_take(&hints));
}

START_TEST(minimal_leaves_out_the_hint_with_the_path_alone)
{
    struct event event = event_of_subject(EVENT_WATCH_STALE, "default", "main", "once");
    struct event_list found = {0};
    struct error err;
    struct store *store = store_open("state", &err);

    event.text = cases[_i].text;
    events_add(store, &event, true, NULL);
    events_search(store, &(struct event_search){EVENTS_ALL, .before = INT64_MAX}, keep_cb, &found);
    store_close(store);
    ck_assert_uint_eq(found.count, 1);
    ck_assert_str_eq(found.items[0]->text.summary, "s");
    ck_assert_str_eq(hints_of(found.items[0], false), cases[_i].full);
    ck_assert_str_eq(hints_of(found.items[0], true), cases[_i].minimal);
    event_list_free(&found);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("events");

    tcase_add_loop_test(sandbox_add_case(suite, "events"),
                        minimal_leaves_out_the_hint_with_the_path_alone, 0, ROWS(cases));
    return suite;
}
