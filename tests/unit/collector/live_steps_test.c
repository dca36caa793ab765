/* A running job's figures, from samples of its steps. */
#include "collector/live_steps.h"
#include "support/sandbox.h"
#include "support/test_main.h"

/* A sample is a list of steps. "+0" is sstat's row, and "0@n[1-2]" is squeue's. Each row has used
 * one second of CPU time and holds 100 bytes. */
static struct usage sample(struct live_steps *steps, const char *items, const char *nodes)
{
    for (struct span text = span_of(items); span_length(text) > 0;) {
        struct span item = span_split(&text, ' ');

        if (span_take_byte(&item, '+')) {
            live_steps_note_row(steps, item, span_of("60"),
                                span_of("cpu=00:00:01,fs/disk=5,mem=100"), span_of("fs/disk=1"));
        } else {
            struct span name = span_split(&item, '@');

            live_steps_note_listed(steps, name, item);
        }
    }
    return live_steps_sum(steps, span_of(nodes));
}

#define SPREAD "+batch batch@n1 0@n[1-2]"

static const struct {
    const char *nodes;
    const char *samples[4];
    /* After the last sample. */
    int64_t memory;
    int64_t cpu_seconds;
    int64_t is_partial;
} runs[] = {
    {NULL, {"+batch +batch"}, 100, 1, 0},
    {NULL, {"+batch +0 +1 +batch +0 +1"}, 300, 3, 0},
    {NULL, {"+batch +0", "+batch +1"}, 200, 3, 0},
    {NULL, {"+batch +0", "+batch +2"}, 200, 3, 1},
    {"n[1-2]", {SPREAD " +0"}, 200, 2, 0},
    {"n[1-2]", {SPREAD}, 100, UNKNOWN, 1},
    {"n[1-2]", {SPREAD " +0", SPREAD}, 100, UNKNOWN, 1},
    {"n[1-2]", {SPREAD " +0", SPREAD, "+batch batch@n1"}, 100, 2, 1},
    {"n[1-2]", {SPREAD, SPREAD " +0", "+batch batch@n1"}, 100, 2, 0},
    {"n[1-2]", {"+batch batch@n1 +extern extern@n[1-2]"}, 200, 2, 1},
    {"n[1-2]", {SPREAD " +0 extern@n[1-2]"}, 200, 2, 0},
};

START_TEST(each_step_counts_once_and_a_missing_one_is_not_idle)
{
    struct live_steps steps = {0};
    struct usage usage = usage_none();

    for (const char *const *items = runs[_i].samples; *items; items++)
        usage = sample(&steps, *items, runs[_i].nodes);
    live_steps_free(&steps);
    ck_assert_int_eq(usage.task_memory, 60);
    ck_assert_int_eq(usage.total_memory, runs[_i].memory);
    ck_assert_int_eq(usage.activity.cpu_seconds, runs[_i].cpu_seconds);
    ck_assert_int_eq(usage.activity.is_partial, runs[_i].is_partial);
}
END_TEST

START_TEST(steps_that_ended_long_ago_keep_their_counters)
{
    struct live_steps steps = {0};
    struct usage usage = usage_none();

    for (int step = 0; step < 100; step++)
        usage = sample(&steps, sandbox_format("+batch +%d", step), NULL);
    ck_assert_uint_le(steps.count, 20);
    live_steps_free(&steps);
    ck_assert_int_eq(usage.activity.cpu_seconds, 101);
    ck_assert_int_eq(usage.activity.read_bytes, 505);
    ck_assert_int_eq(usage.activity.is_partial, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("live_steps");
    TCase *tests = sandbox_add_case(suite, "live_steps");

    tcase_add_loop_test(tests, each_step_counts_once_and_a_missing_one_is_not_idle, 0, ROWS(runs));
    tcase_add_test(tests, steps_that_ended_long_ago_keep_their_counters);
    return suite;
}
