/* State that a release stored opens, whole, in every later one.
 * tests/formats/ holds a dump of each released format, and none of them is ever edited. */
#include <glob.h>
#include <sqlite3.h>

#include "message/alert.h"
#include "message/message.h"
#include "store/event_ids.h"
#include "store/events.h"
#include "store/jobs.h"
#include "store/open.h"
#include "store/outbox.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static struct store *open_dump(const char *path)
{
    struct error err;
    sqlite3 *db;

    sandbox_remove("state");
    sandbox_mkdir("state");
    ck_assert_int_eq(sqlite3_open("state/state.db", &db), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, sandbox_read(path), NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);

    struct store *store = store_open("state", &err);
    ck_assert_msg(store, "%s: %s", path, err.text);
    return store;
}

static void assert_whole(struct store *store)
{
    struct outbox_message message;
    struct error err;

    ck_assert(outbox_current(store, "webhook", &message));
    struct event_list events = outbox_events(store, &message);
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
        struct store *store = open_dump(dumps.gl_pathv[i]);

        assert_whole(store);
        store_close(store);
    }
    globfree(&dumps);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("formats");

    tcase_add_test(sandbox_add_case(suite, "formats"),
                   every_released_format_opens_with_its_queue_ids_and_jobs);
    return suite;
}
