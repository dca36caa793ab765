/* A run's memory and CPU time, from accounting's rows for its steps. */
#include "collector/ended_steps.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define GIB (INT64_C(1) << 30)
#define AT(minute) "2026-01-02T03:" #minute ":00"
/* NAME|START|END|NODES|MAXRSS|TOTALS */
#define STEP(name, start, end, nodes, size)                                                        \
#name "|" AT(start) "|" AT(end) "|" nodes "|" size "|cpu=00:00:10,mem=" size "\n"
#define BATCH STEP(batch, 10, 50, "n1", "1G")
#define WAVE(start, end)                                                                           \
    STEP(0, start, end, "n1", "5G")                                                                \
    STEP(1, start, end, "n1", "5G") STEP(2, start, end, "n1", "5G") STEP(3, start, end, "n1", "5G")

static struct usage usage_of(const char *rows, const char *nodes, const char *cpu_time)
{
    struct ended_steps steps = {0};

    for (struct span text = span_of(rows); span_length(text) > 0;) {
        struct span row = span_split(&text, '\n');
        struct span columns[6];

        for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
            columns[i] = span_split(&row, '|');
        ended_steps_add(&steps, (struct ended_step){columns[0], columns[1], columns[2], columns[3],
                                                    columns[4], .totals = columns[5]});
    }
    sandbox_keep(steps.items);
    return ended_steps_usage(&steps, span_of(nodes), span_of(cpu_time));
}

static const struct {
    const char *rows;
    const char *nodes;
    int64_t peak;
    int64_t is_partial;
} runs[] = {
    {BATCH WAVE(10, 30) WAVE(30, 50), "n1", 21 * GIB, 0},
    {BATCH STEP(0, 10, 20, "n1", "5G") STEP(1, 20, 30, "n1", "7G"), "n1", 8 * GIB, 0},
    {BATCH STEP(0, 10, 21, "n1", "5G") STEP(1, 20, 30, "n1", "7G"), "n1", 13 * GIB, 0},
    {BATCH STEP(0, 20, 20, "n1", "5G") STEP(1, 20, 20, "n1", "7G"), "n1", 8 * GIB, 0},
    {"batch|" AT(10) "|Unknown|n1|1G|mem=1G\n" STEP(0, 20, 30, "n1", "5G"), "n1", 6 * GIB, 0},
    {BATCH "0|" AT(20) "|" AT(20) "|n1||\n", "n1", GIB, 1},
    {BATCH "0|Unknown|" AT(20) "|None assigned||\n", "n1", GIB, 0},
    {BATCH STEP(extern, 10, 50, "n1", "0"), "n1", GIB, 0},
    {BATCH STEP(extern, 10, 50, "n[1-3]", "1G"), "n[1-3]", 2 * GIB, 1},
    {BATCH STEP(0, 10, 50, "n[2-3]", "2G"), "n[1-3]", 3 * GIB, 0},
    {BATCH STEP(0, 10, 50, "n2", "2G"), "n[1-3]", 3 * GIB, 1},
    {"batch|" AT(10) "|" AT(50) "|n1||\n", "n1", UNKNOWN, UNKNOWN},
};

START_TEST(steps_add_up_only_while_they_overlap)
{
    struct usage usage = usage_of(runs[_i].rows, runs[_i].nodes, "00:00:00");

    ck_assert_int_eq(usage.total_memory, runs[_i].peak);
    ck_assert_int_eq(usage.activity.is_partial, runs[_i].is_partial);
}
END_TEST

START_TEST(a_total_cpu_of_zero_is_unknown)
{
    ck_assert_int_eq(usage_of(BATCH WAVE(10, 30), "n1", "00:00:00").activity.cpu_seconds, 50);
    ck_assert_int_eq(usage_of(BATCH, "n1", "01:00.500").activity.cpu_seconds, 60);
    ck_assert_int_eq(usage_of("batch|||n1|1G|mem=1G\n", "n1", "00:00:00").activity.cpu_seconds,
                     UNKNOWN);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ended_steps");
    TCase *tests = sandbox_add_case(suite, "ended_steps");

    tcase_add_loop_test(tests, steps_add_up_only_while_they_overlap, 0, ROWS(runs));
    tcase_add_test(tests, a_total_cpu_of_zero_is_unknown);
    return suite;
}
