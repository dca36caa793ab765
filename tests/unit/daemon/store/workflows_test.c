/* Which jobs are of one run, and which are retries of which. */
#include "daemon/store/workflows.h"

#include <time.h>

#include "daemon/store/open.h"
#include "daemon/store/retention.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define UUID "3f2a9c1e-7b4d-4e8a-9c55-0a1b2c3d4e5f"
#define RULE(text)                                                                                 \
    {                                                                                              \
        UUID, "rule_" text, "/p/1.log"                                                             \
    }
#define BARE                                                                                       \
    {                                                                                              \
        UUID, NULL, "/p/.snakemake/slurm_logs/rule_a/1.log"                                        \
    }
#define NUMBERED(number)                                                                           \
    {                                                                                              \
        "snakejob.a." #number ".sh", NULL, "/p/1.log"                                              \
    }
#define PROCESS(name)                                                                              \
    {                                                                                              \
        "nf-" name, NULL, "/p/work/3f/9a1c/.command.log"                                           \
    }
#define FROM_ACCOUNTING                                                                            \
    {                                                                                              \
        UUID, NULL, NULL                                                                           \
    }

enum {
    START = 1000000,
    RUN_SECONDS = 600,
};

struct look {
    const char *name;
    const char *comment;
    const char *log;
};

static struct origin origin;

static void open_state(void)
{
    struct error err;

    origin = (struct origin){store_open("state", &err), "main", .observed_at = START};
    store_begin(origin.store);
}

static struct snapshot job_of(const char *id, struct look look, int64_t submitted_at)
{
    struct snapshot job;

    fields_reset(&snapshot_fields, &job);
    job.job_id = id;
    job.user = "alice";
    job.name = look.name;
    job.comment = look.comment;
    job.std_out = look.log;
    job.work_dir = "/p";
    job.state = "RUNNING";
    job.restarts = 0;
    job.submit_time = job.start_time = submitted_at;
    return job;
}

/* Returns the job's workflow. */
static int64_t end(struct snapshot job, const char *state)
{
    struct job blank = job_blank();

    job.state = state;
    job.end_time = job.start_time + RUN_SECONDS;

    struct event event = event_of_job(slurm_state_find(state)->end, "main", &job, &blank);

    workflows_note_event(&origin, &event);
    return workflows_find(origin.store, "main", &job);
}

static struct step_job newest_failure(int64_t workflow, int64_t known_change)
{
    struct strings texts = {0};
    struct step_jobs jobs = workflows_troubled_jobs(origin.store, workflow, &texts);

    retries_find(&jobs, known_change);
    ck_assert_uint_gt(jobs.count, 0);

    struct step_job failure = jobs.items[0];

    free(jobs.items);
    strings_free(&texts);
    return failure;
}

/* One job fails. Another is submitted `gap` seconds after that, and completes. */
static const struct {
    struct look failed;
    struct look later;
    int gap;
    enum retry retry;
} sequels[] = {
    {RULE("a_wildcards_S1"), RULE("a_wildcards_S1"), 180, RETRY_COMPLETED},
    {RULE("a_wildcards_1"), RULE("a_wildcards_1"), DAY, RETRY_COMPLETED},
    {RULE("a_wildcards_S1"), RULE("a_wildcards_S2"), 180, RETRY_NONE},
    {RULE("a_wildcards_S1"), RULE("b_wildcards_S1"), 180, RETRY_NONE},
    {RULE("a"), RULE("a"), 180, RETRY_COMPLETED},
    {BARE, BARE, 10, RETRY_PERHAPS},
    {BARE, BARE, -60, RETRY_NONE},
    {NUMBERED(1), NUMBERED(1), 10, RETRY_COMPLETED},
    {NUMBERED(1), NUMBERED(1), 600, RETRY_PERHAPS},
    {NUMBERED(1), NUMBERED(2), 10, RETRY_NONE},
    {PROCESS("A_(S1)"), PROCESS("A_(S1)"), 600, RETRY_COMPLETED},
    {PROCESS("A_(S1)"), PROCESS("A_(S1)"), -3, RETRY_COMPLETED},
    {PROCESS("A_(S1)"), PROCESS("A_(S1)"), -60, RETRY_NONE},
    {PROCESS("A_(S1)"), PROCESS("A_(S1)"), DAY, RETRY_NONE},
    {PROCESS("A_(1)"), PROCESS("A_(1)"), 60, RETRY_COMPLETED},
    {PROCESS("A_(1)"), PROCESS("A_(1)"), 600, RETRY_PERHAPS},
    {PROCESS("A_(1)"), PROCESS("A_(2)"), 60, RETRY_NONE},
};

/* Their captures may be read in either order. */
START_TEST(only_a_later_job_of_the_same_work_is_a_retry)
{
    open_state();
    for (size_t i = 0; i < ARRAY_SIZE(sequels); i++) {
        struct snapshot failed = job_of("101", sequels[i].failed, START);
        struct snapshot later =
            job_of("102", sequels[i].later, START + RUN_SECONDS + sequels[i].gap);

        failed.user = later.user = sandbox_format("user%zu", i);
        if (_i == 0)
            end(later, "COMPLETED");

        int64_t workflow = end(failed, "FAILED");

        if (_i == 1)
            end(later, "COMPLETED");
        ck_assert_msg(newest_failure(workflow, 0).retry == sequels[i].retry, "row %zu", i);
        ck_assert(newest_failure(workflow, 0).is_news == (sequels[i].retry != RETRY_NONE));
        ck_assert(!newest_failure(workflow, 2).is_news);
    }
    store_close(origin.store);
}
END_TEST

/* Snakemake 7 finds three failures every 100 seconds. A longer pause may be a new start. */
START_TEST(a_late_retry_is_certain_if_its_launcher_went_on_submitting)
{
    const struct look looks[] = {NUMBERED(1), NUMBERED(2), NUMBERED(3)};
    const int pause = _i ? 200 : 100;
    int64_t workflow = UNKNOWN;

    open_state();
    for (int i = 0; i < ROWS(looks); i++) {
        end(job_of(sandbox_format("10%d", i), looks[i], START), "FAILED");
        workflow = end(job_of(sandbox_format("20%d", i), looks[i], START + RUN_SECONDS + i * pause),
                       "COMPLETED");
    }
    ck_assert_int_eq(newest_failure(workflow, UNKNOWN).retry, _i ? RETRY_PERHAPS : RETRY_COMPLETED);
    store_close(origin.store);
}
END_TEST

START_TEST(a_tag_that_several_tasks_share_gives_no_all_clear)
{
    const struct look task = PROCESS("A_(S1)");

    open_state();

    int64_t workflow = end(job_of("101", task, START), "FAILED");

    end(job_of("102", task, START), "COMPLETED");
    end(job_of("103", task, START + RUN_SECONDS), "COMPLETED");
    ck_assert_int_eq(newest_failure(workflow, 0).retry, RETRY_PERHAPS);
    store_close(origin.store);
}
END_TEST

START_TEST(a_run_is_of_one_owner_and_lasts_while_a_job_is_live)
{
    const struct look task = PROCESS("A_(S1)");
    struct snapshot slow = job_of("101", task, START);
    struct snapshot others = job_of("102", task, START);

    open_state();
    others.user = "bob";
    workflows_note_live(&origin, &slow);

    int64_t workflow = workflows_find(origin.store, "main", &slow);

    ck_assert_int_ne(end(others, "FAILED"), workflow);
    ck_assert_int_eq(end(job_of("103", task, START + DAY), "FAILED"), workflow);
    ck_assert_int_eq(workflows_find(origin.store, "elsewhere", &slow), UNKNOWN);
    store_close(origin.store);
}
END_TEST

START_TEST(an_end_from_accounting_completes_a_retry_that_was_seen_live)
{
    const struct look step = RULE("a_wildcards_S1");
    struct snapshot retry = job_of("102", step, START + RUN_SECONDS);

    open_state();

    int64_t workflow = end(job_of("101", step, START), "FAILED");

    workflows_note_live(&origin, &retry);
    ck_assert_int_eq(newest_failure(workflow, 0).retry, RETRY_LIVE);
    end(job_of("102", (struct look)FROM_ACCOUNTING, START + RUN_SECONDS), "COMPLETED");
    ck_assert_int_eq(newest_failure(workflow, 0).retry, RETRY_COMPLETED);
    store_close(origin.store);
}
END_TEST

START_TEST(retention_removes_an_old_run)
{
    struct snapshot job = job_of("101", (struct look)RULE("a"), START);

    open_state();

    int64_t workflow = end(job, "FAILED");

    while (retention_prune(origin.store, 2 * DAY, START + DAY, 0))
        continue;
    ck_assert_int_eq(workflows_find(origin.store, "main", &job), workflow);
    while (retention_prune(origin.store, 2 * DAY, START + 3 * DAY, 0))
        continue;
    ck_assert_int_eq(workflows_find(origin.store, "main", &job), UNKNOWN);
    store_close(origin.store);
}
END_TEST

/* A walk through all the submissions for each retry takes hundreds of times as long. */
START_TEST(the_retries_of_a_large_run_are_found_without_a_search_for_each)
{
    const int steps = 40000;
    struct step_jobs jobs = {xcalloc(2 * (size_t)steps, sizeof(struct step_job)), 0};

    for (int step = 0; step < steps; step++) {
        struct step_job job = {"1", .work = step, .known_by = KNOWN_BY_NUMBER};

        job.state = STEP_LOST;
        job.cause = step == 0 ? "exit 1" : NULL;
        job.submitted_at = job.over_at = START + step;
        jobs.items[jobs.count++] = job;
        job.state = STEP_COMPLETED;
        job.cause = NULL;
        job.submitted_at = job.over_at = START + steps + step;
        jobs.items[jobs.count++] = job;
    }

    clock_t began = clock();

    retries_find(&jobs, 0);
    ck_assert_int_lt(clock() - began, 3 * CLOCKS_PER_SEC);
    ck_assert_int_eq(jobs.items[0].retry, RETRY_COMPLETED);
    free(jobs.items);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("workflows");
    TCase *tests = sandbox_add_case(suite, "workflows");

    tcase_add_loop_test(tests, a_late_retry_is_certain_if_its_launcher_went_on_submitting, 0, 2);
    tcase_add_loop_test(tests, only_a_later_job_of_the_same_work_is_a_retry, 0, 2);
    tcase_add_test(tests, a_tag_that_several_tasks_share_gives_no_all_clear);
    tcase_add_test(tests, a_run_is_of_one_owner_and_lasts_while_a_job_is_live);
    tcase_add_test(tests, an_end_from_accounting_completes_a_retry_that_was_seen_live);
    tcase_add_test(tests, retention_removes_an_old_run);
    tcase_add_test(tests, the_retries_of_a_large_run_are_found_without_a_search_for_each);
    return suite;
}
