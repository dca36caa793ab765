/* What the collector makes of an owner's other jobs. */
#include "collector/owners.h"
#include "common/base/calendar.h"
#include "support/sandbox.h"
#include "support/test_main.h"

/* Times are seconds past 03:00. A member that is left out is that of a plain job of uid 1001. */
struct queued {
    int id;
    const char *state;
    int submitted;
    int session;
    int array;
    int het_job;
    int restarts;
    bool is_others;
    const char *dependency;
};

#define DRIVER .id = 10, "RUNNING", .submitted = 5, .session = 700
#define WAITS_FOR(text) "PENDING", .submitted = 30, .dependency = text "(unfulfilled)"
#define STARTED 20
#define ENDED 40

static const char *line_of(struct queued job)
{
    return sandbox_format(
        "%d|%d|%s|%d|2026-01-02T03:00:%02d|0|2026-01-02T03:00:%d|2026-01-02T03:00:%d|0:05|10:00|%d|"
        "N/A|main|node1|alice|%s|%d|%-24.24s|\n",
        job.id, 1001 + job.is_others, job.state, job.restarts, job.submitted, STARTED, ENDED,
        job.array ? job.array : job.id, job.het_job ? sandbox_format("%d", job.het_job) : "N/A",
        job.session, job.dependency ? job.dependency : "(null)");
}

static struct job_list list_of(const struct queued *jobs)
{
    struct job_list list = {0};
    const char *text = "";
    struct error err;

    for (; jobs->id; jobs++)
        text = sandbox_format("%s%s", text, line_of(*jobs));
    ck_assert_int_eq(job_list_add(&list, AFTER, span_of(text), &err), 0);
    return list;
}

static const struct {
    const char *title;
    struct queued jobs[4];
    int64_t later_job;
} queues[] = {
    {"alone", {{DRIVER}}, UNKNOWN},
    {"a waiting child", {{DRIVER}, {11, "PENDING", .submitted = 30}}, 11},
    {"a running child", {{DRIVER}, {11, "RUNNING", .submitted = 30}}, 11},
    {"a child that has ended", {{DRIVER}, {11, "COMPLETED", .submitted = 30}}, UNKNOWN},
    {"a child that is completing", {{DRIVER}, {11, "COMPLETING", .submitted = 30}}, UNKNOWN},
    {"another owner's", {{DRIVER}, {11, "RUNNING", .submitted = 30, .is_others = true}}, UNKNOWN},
    {"one from before its start", {{DRIVER}, {11, "RUNNING", .submitted = 19}}, UNKNOWN},
    {"a child in its first second",
     {{DRIVER}, {11, "PENDING", .submitted = STARTED, .session = 800}},
     11},
    {"one that came with it",
     {{DRIVER}, {11, "PENDING", .submitted = STARTED, .session = 700}},
     UNKNOWN},
    {"both of those",
     {{DRIVER},
      {11, "PENDING", .submitted = STARTED, .session = 700},
      {12, "PENDING", .submitted = STARTED, .session = 800}},
     12},
    {"its own driver", {{DRIVER}, {9, "RUNNING", .submitted = STARTED, .session = 800}}, UNKNOWN},
    {"an older job that was requeued",
     {{DRIVER}, {9, "PENDING", .submitted = 30, .restarts = 1}},
     UNKNOWN},
    {"a child that was requeued", {{DRIVER}, {11, "PENDING", .submitted = 30, .restarts = 1}}, 11},
    {"a child after the ids have wrapped", {{DRIVER}, {2, "PENDING", .submitted = 30}}, 2},
    {"a requeued task of its array",
     {{DRIVER, .array = 12}, {9, "PENDING", .submitted = 30, .array = 12, .restarts = 1}},
     UNKNOWN},
    {"a child of a task that got its id late",
     {{DRIVER, .array = 5}, {7, "PENDING", .submitted = STARTED, .session = 800}},
     7},
    {"its other component",
     {{DRIVER, .het_job = 10}, {11, "RUNNING", .submitted = STARTED, .het_job = 10}},
     UNKNOWN},
    {"one that waits for it", {{DRIVER}, {11, WAITS_FOR("afterok:10")}}, UNKNOWN},
    {"its next turn", {{DRIVER}, {11, WAITS_FOR("singleton")}}, UNKNOWN},
    {"one that waits for its array",
     {{DRIVER, .array = 8}, {11, WAITS_FOR("aftercorr:8_*")}},
     UNKNOWN},
    {"a chain behind it",
     {{DRIVER}, {11, WAITS_FOR("afterany:10")}, {12, WAITS_FOR("afterok:11")}},
     UNKNOWN},
    {"a chain of children",
     {{DRIVER}, {11, "RUNNING", .submitted = 30}, {12, WAITS_FOR("afterok:11")}},
     11},
    {"a child that waits for an older job", {{DRIVER}, {11, WAITS_FOR("afterok:9")}}, 11},
    {"a child that starts some time after it", {{DRIVER}, {11, WAITS_FOR("after:10+60")}}, 11},
};

START_TEST(a_later_job_is_one_that_the_driver_may_have_submitted)
{
    struct job_list list = list_of(queues[_i].jobs);
    struct owners owners = {.list = &list};
    struct squeue_row driver;

    ck_assert(job_list_find_row(&list, 10, AFTER, &driver));
    ck_assert_msg(owners_find_later_job(&owners, &driver) == queues[_i].later_job, "%s",
                  queues[_i].title);
    owners_free(&owners);
    job_list_free(&list);
}
END_TEST

static const struct {
    struct queued jobs[2];
    int since;
    bool has_run;
} pasts[] = {
    {{{1, .state = "RUNNING"}}, ENDED + 1, true},
    {{{1, .state = "SUSPENDED"}}, ENDED + 1, true},
    {{{1, .state = "COMPLETING"}}, ENDED + 1, true},
    {{{1, .state = "FAILED"}}, ENDED, true},
    {{{1, .state = "FAILED"}}, ENDED + 1, false},
    {{{1, .state = "PENDING"}}, 0, false},
    {{{1, .state = "REQUEUE_HOLD"}}, 0, false},
    {{{1, .state = "RUNNING", .is_others = true}}, 0, false},
};

START_TEST(an_owner_has_run_if_a_job_holds_nodes_or_did_so_lately)
{
    struct job_list list = list_of(pasts[_i].jobs);
    struct owners owners = {.list = &list};
    int64_t since = civil_from_date(2026, 1, 2) + 3 * HOUR + pasts[_i].since;

    ck_assert_int_eq(owners_has_run_since(&owners, 1001, since), pasts[_i].has_run);
    owners_free(&owners);
    job_list_free(&list);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("owners");
    TCase *tests = sandbox_add_case(suite, "owners");

    tcase_add_loop_test(tests, a_later_job_is_one_that_the_driver_may_have_submitted, 0,
                        ROWS(queues));
    tcase_add_loop_test(tests, an_owner_has_run_if_a_job_holds_nodes_or_did_so_lately, 0,
                        ROWS(pasts));
    return suite;
}
