/* State that a release stored opens, whole, in every later one.
 * tests/formats/ holds a dump of each released format, and none of them is ever edited. */
#include <glob.h>
#include <sqlite3.h>

#include "daemon/message/alert.h"
#include "daemon/message/message.h"
#include "daemon/store/events.h"
#include "daemon/store/jobs.h"
#include "daemon/store/messages.h"
#include "daemon/store/open.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static void load_dump(const char *path)
{
    sqlite3 *db;

    sandbox_remove("state");
    sandbox_mkdir("state");
    ck_assert_int_eq(sqlite3_open("state/state.db", &db), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, sandbox_read(path), NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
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

    sandbox_mkdir("state");
    ck_assert_int_eq(glob(SOURCE_DIR "/tests/formats/*.sql", 0, NULL, &dumps), 0);
    for (size_t i = 0; i < dumps.gl_pathc; i++) {
        struct error err;

        load_dump(dumps.gl_pathv[i]);

        struct store *store = store_open("state", &err);

        ck_assert_msg(store, "%s: %s", dumps.gl_pathv[i], err.text);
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
    load_dump(SOURCE_DIR "/tests/formats/1.sql");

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

Suite *test_suite(void)
{
    Suite *suite = suite_create("formats");

    TCase *tests = sandbox_add_case(suite, "formats");

    tcase_add_test(tests, every_released_format_opens_with_its_queue_ids_and_jobs);
    tcase_add_test(tests, a_query_leaves_an_older_format_and_the_daemon_keeps_a_copy);
    return suite;
}
