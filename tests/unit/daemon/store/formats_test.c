/* State that a release stored opens, whole, in every later one.
 * tests/formats/ holds a dump of each released format, and none of them is ever edited. */
#include <glob.h>
#include <sqlite3.h>

#include "daemon/inspect/explain.h"
#include "daemon/message/alert.h"
#include "daemon/message/message.h"
#include "daemon/store/cursors.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/events.h"
#include "daemon/store/jobs.h"
#include "daemon/store/messages.h"
#include "daemon/store/open.h"
#include "daemon/store/sql.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define FORMATS SOURCE_DIR "/tests/formats/"

/* `change` is SQL to run on it. */
static void load_dump(const char *path, const char *change)
{
    sqlite3 *db;

    sandbox_remove("state");
    sandbox_mkdir("state");
    ck_assert_int_eq(sqlite3_open("state/state.db", &db), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, sandbox_read(path), NULL, NULL, NULL), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, change, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static struct store *upgrade(const char *path, const char *change)
{
    struct error err;

    sandbox_mkdir("state");
    load_dump(path, change);

    struct store *store = store_open("state", &err);

    ck_assert_msg(store, "%s: %s", path, err.text);
    return store;
}

static int64_t format_of(const char *path)
{
    sqlite3 *db;
    sqlite3_stmt *row;

    ck_assert_int_eq(sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL), SQLITE_OK);
    ck_assert_int_eq(sqlite3_prepare_v2(db, "SELECT user_version FROM pragma_user_version, events",
                                        -1, &row, NULL),
                     SQLITE_OK);
    ck_assert_int_eq(sqlite3_step(row), SQLITE_ROW);

    int64_t format = sqlite3_column_int64(row, 0);

    sqlite3_finalize(row);
    sqlite3_close(db);
    return format;
}

static void assert_whole(struct store *store)
{
    struct stored_message message;
    struct error err;

    ck_assert(messages_next(store, "webhook", MESSAGE_TRYING, &message));
    struct event_list events = messages_events(store, &message);
    ck_assert_uint_eq(events.count, 1);

    const struct event *stored = events.items[0];
    struct event again = event_of_job(EVENT_FAILED, "default", &stored->snapshot, &stored->job);
    ck_assert_str_eq(sandbox_keep(alert_summary(stored, false)),
                     "lm-finetune (242645) exited with code 1 after 37s");
    ck_assert(!event_ids_claim(store, &again.id));
    ck_assert_int_eq(jobs_load(store, "default", "242645").peak_memory, 2791728742);
    ck_assert_int_eq(store_check(store, &err), 0);
    event_list_free(&events);
}

START_TEST(every_released_format_opens_with_its_queue_ids_and_jobs)
{
    glob_t dumps;

    ck_assert_int_eq(glob(FORMATS "[0-9].sql", 0, NULL, &dumps), 0);
    for (size_t i = 0; i < dumps.gl_pathc; i++) {
        struct store *store = upgrade(dumps.gl_pathv[i], "");

        assert_whole(store);
        store_close(store);
    }
    globfree(&dumps);
}
END_TEST

START_TEST(a_query_leaves_an_older_format_and_the_daemon_keeps_a_copy)
{
    struct error err;

    sandbox_mkdir("state");
    load_dump(FORMATS "1.sql", "");

    struct store *store = store_open_readonly("state", &err);

    ck_assert_msg(store, "%s", err.text);
    assert_whole(store);
    store_close(store);
    ck_assert_int_eq(format_of("state/state.db"), 1);

    store_close(store_open("state", &err));
    ck_assert_int_gt(format_of("state/state.db"), 1);
    ck_assert_int_eq(format_of("state/state.db.format-1"), 1);
}
END_TEST

static const struct {
    const char *detail;
    const char *parts;
} details[] = {
    /* As release 1.0 wrote it. */
    {"s", "s||"},
    {"s\nIn /a.", "s|In /a.|"},
    {"s\nIn /a.\nOne.\nTwo.", "s|In /a.|One.\nTwo."},
    {"s\nOne.\nIn /a.", "s||One.\nIn /a."},
    /* As release 1.1 did. */
    {"s\n\n", "s||"},
    {"s\n\n3 x a/b\nTwo.", "s||3 x a/b\nTwo."},
};

static void keep_cb(void *kept, const struct stored_event *stored)
{
    const struct event_text *text = &stored->event.text;

    if (stored->event.subject)
        buffer_printf(kept, "%s|%s|%s", text->summary, text->path_hint ? text->path_hint : "",
                      text->hints);
    else
        buffer_printf(kept, "%d %s;", stored->is_told, stored->skipped ? stored->skipped : "-");
}

static const char *stored_events(struct store *store, enum event_kind kind)
{
    struct buffer kept = {0};

    events_search(store, &(struct event_search){EVENT_BIT(kind), .before = INT64_MAX}, keep_cb,
                  &kept);
    return sandbox_keep(buffer_take(&kept));
}

START_TEST(an_old_detail_becomes_three_texts)
{
    struct store *store = upgrade(
        FORMATS "1_waiting.sql",
        sandbox_format("UPDATE events SET detail = '%s' WHERE kind = 17", details[_i].detail));

    ck_assert_str_eq(stored_events(store, EVENT_WATCH_UNREADABLE), details[_i].parts);
    store_close(store);
}
END_TEST

static void path_cb(void *paths, const char *path, const struct cursor *cursor,
                    struct file_problem problem)
{
    (void)cursor;
    buffer_printf_item(paths, " ", "%s:%d", path, (int)problem.line);
}

static const char *const from_release_1_0[] = {FORMATS "1_waiting.sql", FORMATS "2_from_1.sql"};

START_TEST(the_rows_of_release_1_0_are_converted)
{
    struct store *store = upgrade(
        from_release_1_0[_i], "UPDATE cursors SET problem = 'line 17: bad' WHERE path = '11.txt'");
    struct event *watch = events_load(store, 6);
    struct buffer paths = {0};

    ck_assert_str_eq(stored_events(store, EVENT_STARTED),
                     "0 [route default] excludes it by events;");
    ck_assert_str_eq(stored_events(store, EVENT_FAILED), "1 -;1 -;1 -;");
    ck_assert_str_eq(event_subject(watch, false), "/srv/lost");
    ck_assert_ptr_null(event_subject(watch, true));

    /* The waiting job's file is read again, for its Dependency. */
    cursors_each(store, 1, path_cb, &paths);
    ck_assert_str_eq(sandbox_keep(buffer_take(&paths)),
                     "100.txt:-1 101.txt:-1 102.txt:-1 103.txt:-1 11.txt:17");
    event_destroy(watch);
    store_close(store);
}
END_TEST

/* Objects may have gained members. */
static void assert_keeps(const json_t *now, const json_t *before, const char *place)
{
    const char *name;
    json_t *member;
    size_t index;

    if (json_is_object(before)) {
        json_object_foreach ((json_t *)before, name, member)
            assert_keeps(json_object_get(now, name), member, sandbox_format("%s.%s", place, name));
    } else if (json_is_array(before)) {
        ck_assert_msg(json_array_size(now) == json_array_size(before), "%s: length", place);
        json_array_foreach (before, index, member)
            assert_keeps(json_array_get(now, index), member,
                         sandbox_format("%s.%zu", place, index));
    } else {
        ck_assert_msg(json_equal(now, before), "%s is %s", place, json_dumps(now, JSON_ENCODE_ANY));
    }
}

START_TEST(explain_shows_the_past_as_release_1_1_did)
{
    struct store *store = upgrade(FORMATS "2_busy.sql", "");
    char *rest = sandbox_keep(xstrdup(sandbox_read(FORMATS "2_busy.jsonl")));
    int count = 0;

    for (const char *line; (line = strsep(&rest, "\n")) && *line; count++) {
        json_t *before = json_loads(line, 0, NULL);
        const char *label = json_string_value(json_object_get(before, "label"));
        json_t *now = explain_job(store, label, NULL);

        /* It is placed again, for its parent's message has been made without it. */
        if (strcmp(label, "602") == 0)
            ASSERT_HAS(sandbox_keep(json_dumps(now, 0)), "\"fate\": \"held\"");
        else
            assert_keeps(json_array_get(now, 0), before, label);
        json_decref(now);
        json_decref(before);
    }
    ck_assert_int_eq(count, 37);
    store_close(store);
}
END_TEST

START_TEST(a_message_that_is_to_be_resent_still_is)
{
    struct store *store = upgrade(FORMATS "2_busy.sql", "");
    struct stored_message message;

    ck_assert(messages_next(store, "pager", MESSAGE_TO_RESEND, &message));
    ck_assert_int_eq(message.due_ms - message.since_ms, MINUTE_MS);

    struct event_list events = messages_events(store, &message);

    ck_assert_uint_eq(events.count, 1);
    ck_assert_str_eq(events.items[0]->snapshot.job_id, "121");
    event_list_free(&events);
    store_close(store);
}
END_TEST

/* Release 1.1's retention took the failure 201 and its fold, and left the dependant. */
START_TEST(a_delivery_whose_teller_was_pruned_is_not_owed_again)
{
    struct store *store =
        upgrade(FORMATS "2_busy.sql",
                "CREATE TEMP VIEW old AS SELECT seq FROM events WHERE job_id = '201';"
                "DELETE FROM folds WHERE event IN old; DELETE FROM deliveries WHERE event IN old;"
                "DELETE FROM events WHERE seq IN old");
    int64_t stuck = events_latest_of_job(store, "default", "202", EVENT_BIT(EVENT_STUCK));
    struct strings texts = {0};
    struct delivery delivery;

    ck_assert(deliveries_find(store, stuck, "chat", &delivery, &texts));
    ck_assert_int_eq(delivery.role, ROLE_IMPLIED);
    ck_assert_int_eq(messages_state(store, groups_load(store, delivery.group_id, &texts).message),
                     MESSAGE_SENT);
    strings_free(&texts);
    store_close(store);
}
END_TEST

/* Every table with its columns, and every other object by name. SQLite before 3.35 cannot drop a
 * column, so an upgraded state keeps the unused `trying`. */
static const char *layout_of(struct store *store)
{
    char *layout = sql_one_text(
        store,
        "SELECT group_concat(line, char(10)) FROM (SELECT printf('%s %s %s %s', object.name,"
        " item.name, item.type, item.dflt_value) AS line FROM sqlite_master object"
        " LEFT JOIN pragma_table_info(object.name) item WHERE item.name IS NOT 'trying' ORDER BY "
        "1)",
        NULL);

    store_close(store);
    ASSERT_HAS(layout, "messages attempts INT");
    return sandbox_keep(layout);
}

static const char *const oldest_and_newest[] = {FORMATS "1.sql", FORMATS "3.sql"};

START_TEST(a_new_state_has_the_tables_of_an_upgraded_one)
{
    struct error err;
    const char *upgraded = layout_of(upgrade(oldest_and_newest[_i], ""));

    ck_assert_str_eq(layout_of(store_open("new", &err)), upgraded);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("formats");

    TCase *tests = sandbox_add_case(suite, "formats");

    tcase_add_test(tests, every_released_format_opens_with_its_queue_ids_and_jobs);
    tcase_add_test(tests, a_query_leaves_an_older_format_and_the_daemon_keeps_a_copy);
    tcase_add_loop_test(tests, an_old_detail_becomes_three_texts, 0, ROWS(details));
    tcase_add_loop_test(tests, the_rows_of_release_1_0_are_converted, 0, ROWS(from_release_1_0));
    tcase_add_test(tests, explain_shows_the_past_as_release_1_1_did);
    tcase_add_test(tests, a_message_that_is_to_be_resent_still_is);
    tcase_add_test(tests, a_delivery_whose_teller_was_pruned_is_not_owed_again);
    tcase_add_loop_test(tests, a_new_state_has_the_tables_of_an_upgraded_one, 0,
                        ROWS(oldest_and_newest));
    return suite;
}
