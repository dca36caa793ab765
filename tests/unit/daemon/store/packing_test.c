/* Every field of a job comes back from its packed rows as it went in. */
#include "daemon/store/packing.h"

#include "daemon/store/events.h"
#include "daemon/store/jobs.h"
#include "daemon/store/open.h"
#include "support/sandbox.h"
#include "support/test_main.h"

enum {
    EVENTS = 40
};

/* Changes about one field in three. */
static void change_fields(struct seen_job *job, unsigned *seed)
{
    static const char *const texts[] = {NULL, "", "/a/b", "/a/b/c", "/a", "\xc3\xa9", "FAILED"};
    static const int64_t numbers[] = {UNKNOWN, 0, 126, 127, -2, INT64_MAX, INT64_MIN};
    struct fields fields = packing_fields(INT64_MAX);

    for (const struct field *field = fields.items; field < fields.items + fields.count; field++) {
        size_t choice = (size_t)rand_r(seed) % (3 * ARRAY_SIZE(texts));
        char *member = field_in(field, job);

        if (choice >= ARRAY_SIZE(texts))
            continue;
        memset(member, 0, field->size);
        if (field->type == FIELD_NUMBER)
            memcpy(member, &numbers[choice], field->size);
        else if (field->type == FIELD_TEXT)
            memcpy(member, &texts[choice], field->size);
        else if (field->type == FIELD_BYTES)
            member[field->size - 1 - choice * 9] = (char)(choice + 0x7E);
        else if (texts[choice])
            snprintf(member, field->size, "%s", texts[choice]);
    }
    job->snapshot.job_id = "7";
}

static void assert_same(const struct seen_job *found, const struct seen_job *wanted)
{
    struct fields fields = packing_fields(INT64_MAX);

    for (const struct field *field = fields.items; field < fields.items + fields.count; field++) {
        if (field->type == FIELD_TEXT)
            ck_assert_pstr_eq(*(char **)field_in(field, found), *(char **)field_in(field, wanted));
        else if (memcmp(field_in(field, found), field_in(field, wanted), field->size) != 0)
            ck_abort_msg("%s differs", field->name);
    }
}

static void assert_job_is(struct store *store, const struct seen_job *wanted)
{
    struct seen_job *found = jobs_find(store, "hex", "7");

    found->job = jobs_load(store, "hex", "7");
    assert_same(found, wanted);
    seen_job_destroy(found);
}

static int64_t add_event(struct store *store, const char *cluster, const struct seen_job *job)
{
    /* An end would be counted for the metrics, and these numbers are none that a job can have. */
    struct event event = {
        .kind = EVENT_STARTED, .cluster = cluster, .snapshot = job->snapshot, .job = job->job};

    return events_add(store, &event, false, NULL);
}

START_TEST(rows_are_whole_in_whatever_order_their_bases_are_deleted)
{
    struct seen_job jobs[EVENTS];
    struct seen_job job = packing_blank();
    int64_t places[EVENTS];
    unsigned seed = (unsigned)_i;
    struct error err;
    struct store *store = store_open("state", &err);

    store_begin(store);
    for (size_t i = 0; i < EVENTS; i++) {
        change_fields(&job, &seed);
        jobs[i] = job;
        places[i] = add_event(store, i % 5 == 3 ? "other" : "hex", &job);
    }
    change_fields(&job, &seed);
    job.job.raised = EVENT_BIT(EVENT_FAILED);
    jobs_save(store, "hex", "7", &job.job);
    jobs_save_snapshot(&(struct origin){store, .cluster = "hex"}, &job.snapshot, false, "");

    for (size_t left = EVENTS; left > 0; left--) {
        size_t gone = (size_t)rand_r(&seed) % left;
        struct event *event = events_load(store, places[gone]);

        assert_same(&(struct seen_job){NULL, event->snapshot, event->job}, &jobs[gone]);
        event_destroy(event);
        sql_run(store, "DELETE FROM events WHERE seq = ?", ARGS(NUMBER(places[gone])));
        places[gone] = places[left - 1];
        jobs[gone] = jobs[left - 1];
        assert_job_is(store, &job);
    }
    ck_assert_int_eq(store_commit(store, &err), 0);
    store_close(store);
}
END_TEST

/* If this fails, a released field was renamed, removed or retyped, and stored jobs would be
 * misread.
 */
START_TEST(released_fields_keep_their_tags)
{
    struct fields fields = packing_fields(2);
    struct buffer names = {0};

    for (size_t tag = 0; tag < fields.count; tag++)
        buffer_printf(&names, "%s %d\n", fields.items[tag].name, fields.items[tag].type);

    struct hash128 hash = hash128_take(buffer_take(&names));

    ck_assert_str_eq(hash128_hex(&hash).text, "62749d6d2cca555ce924782b59edbd9f");
}
END_TEST

/* No such tag; a text that shares bytes with none; and one that is longer than its row. Tag 0 is
 * the text `account`. */
static const char *const malformed[] = {"FF01", "000501", "00010941"};

START_TEST(a_malformed_row_is_damage)
{
    struct seen_job job = packing_blank();
    struct error err;
    struct store *store = store_open("state", &err);
    int64_t place = add_event(store, "hex", &job);

    sql_script(store, sandbox_format("UPDATE events SET packed = X'%s'", malformed[_i]));
    ck_assert_ptr_null(events_load(store, place));
    ck_assert_int_eq(store_check(store, &err), -1);
    ASSERT_HAS(err.text, "the database is damaged");
    store_close(store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("packing");
    TCase *tests = sandbox_add_case(suite, "packing");

    tcase_add_loop_test(tests, rows_are_whole_in_whatever_order_their_bases_are_deleted, 0, 4);
    tcase_add_test(tests, released_fields_keep_their_tags);
    tcase_add_loop_test(tests, a_malformed_row_is_damage, 0, ROWS(malformed));
    return suite;
}
