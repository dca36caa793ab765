/* A job's later rows store only what differs from an earlier event. No query may show that. */
#include "support/herald.h"

#define QUERY(...) HERALD(__VA_ARGS__, "--state-dir", "state").out
#define ALL_EVENTS "--events", "failures,progress,warnings"

enum {
    HOUR = 3600,
    STEP_MS = 10000,
};

/* Each raises one event. The job is renamed, and moves, between them. */
static const struct fake_job life[] = {
    {7, "RUNNING", .gpus = 2, .max_ram = "2.6G", .comment = "first"},
    {7, "TIMEOUT", .name = "renamed", .limit_seconds = 600},
    {7, "PENDING", .restarts = 1, .submitted = FAKE_JOB_SUBMITTED + HOUR, .partition = "long"},
    {7, "FAILED", .restarts = 1, .submitted = FAKE_JOB_SUBMITTED + HOUR, .nodes = "node009"},
};

static const json_t *explained(const char *member)
{
    return json_object_get(json_array_get(herald_parse_lines(QUERY("explain", "--json", "7")), 0),
                           member);
}

/* `replay` stores nothing. */
static void assert_as_replayed(const char *history)
{
    const json_t *stored = herald_parse_lines(history);
    const json_t *replayed =
        herald_parse_lines(HERALD("replay", "--json", ALL_EVENTS, "captures").out);

    ck_assert_uint_eq(json_array_size(replayed), json_array_size(stored));
    for (size_t i = 0; i < json_array_size(stored); i++) {
        const char *name;
        json_t *value;

        json_object_foreach (json_array_get(replayed, i), name, value)
            ck_assert_msg(strcmp(name, "observed_at") == 0 ||
                              json_equal(value, json_object_get(json_array_get(stored, i), name)),
                          "event %zu differs in %s", i, name);
    }
}

START_TEST(queries_print_the_same_after_an_end_a_requeue_and_retention)
{
    const char *history = "";

    HERALD_CONFIGURE(receiver_section(RECEIVER(RECEIVER_WEBHOOK), "hook"));
    sandbox_write("conf.d/retention.ini", "[daemon]\nretention = 44s\n");
    herald_start();
    for (int i = 0; i < ROWS(life); i++) {
        const char *earlier = history;

        fake_job_append(life[i]);
        fake_clock_advance(STEP_MS);
        history = QUERY("history", "--json", ALL_EVENTS);
        ck_assert_int_eq((int)json_array_size(herald_parse_lines(history)), i + 1);
        ck_assert_int_eq(strncmp(history, earlier, strlen(earlier)), 0);
    }
    assert_as_replayed(history);

    const json_t *job = explained("job");
    const json_t *last = json_array_get(explained("events"), ROWS(life) - 1);

    herald_assert_members(job, "{'state': 'FAILED', 'restarts': 1, 'nodes': 'node009'}");
    /* Retention takes one event in each step. */
    for (int i = 0; i < ROWS(life) - 1; i++) {
        fake_clock_advance(STEP_MS);
        history = strchr(history, '\n') + 1;
        ck_assert_str_eq(QUERY("history", "--json", ALL_EVENTS), history);
    }
    ck_assert(json_equal(explained("job"), job));
    ck_assert(json_equal(json_array_get(explained("events"), 0), last));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stored_jobs");

    tcase_add_test(sandbox_add_case(suite, "stored_jobs"),
                   queries_print_the_same_after_an_end_a_requeue_and_retention);
    return suite;
}
