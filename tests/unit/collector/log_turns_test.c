/* Which running jobs' logs are looked at in a round, and in what order. */
#include "collector/log_turns.h"
#include "common/base/clock.h"
#include "support/sandbox.h"
#include "support/test_main.h"

enum {
    JOBS = 100,
    INTERVAL_MS = 1000,
    EACH_ROUND = 20,
};

static struct log_request requests[JOBS];
static struct log_turn jobs[JOBS];
static struct log_turn *line[JOBS];
static struct log_turns turns;
static struct log_readers readers;

static void begin(void)
{
    static char path[] = "/scratch/alice/run.log";

    fake_clock_start();
    for (int i = 0; i < JOBS; i++) {
        requests[i] = (struct log_request){LOG_FOR_LOOK, .uid = i % 2, .paths = {NULL, path}};
        jobs[i] = (struct log_turn){.request = &requests[i], .cpus = i};
    }
}

static size_t next_round(void)
{
    fake_clock_advance(INTERVAL_MS);
    for (int i = 0; i < JOBS; i++)
        line[i] = &jobs[i];
    return log_turns_choose(&turns, &readers, line, JOBS, INTERVAL_MS);
}

static bool is_chosen(int job)
{
    return jobs[job].chosen_ms == clock_monotonic_ms();
}

START_TEST(errors_and_the_largest_jobs_are_in_every_round_and_none_starves)
{
    int errors = _i ? JOBS / 2 : 3;

    begin();
    jobs[60].gpus = 1;
    for (int i = 0; i < errors; i++)
        jobs[i].has_error = true;
    for (int round = 0; round < (_i ? 13 : 8); round++) {
        int changes_of_owner = 0;

        ck_assert_uint_eq(next_round(), EACH_ROUND);
        ck_assert(is_chosen(60));
        ck_assert(_i || (is_chosen(0) && is_chosen(2) && is_chosen(JOBS - 1)));
        for (int i = 1; i < EACH_ROUND; i++)
            changes_of_owner += line[i]->request->uid != line[i - 1]->request->uid;
        ck_assert_int_eq(changes_of_owner, 1);
    }
    for (int i = 0; i < JOBS; i++)
        ck_assert_int_ne(jobs[i].chosen_ms, 0);
}
END_TEST

START_TEST(after_a_hang_the_owner_comes_last_with_other_directories_first_and_little_patience)
{
    static char elsewhere[] = "/home/alice/run.log";

    begin();
    jobs[0].gpus = jobs[2].gpus = 8;
    requests[2].paths[1] = elsewhere;
    next_round();

    int64_t usual_ms = jobs[0].patience_ms;

    log_turns_note_try(&turns, &jobs[0], true);
    log_turns_note_try(&turns, &jobs[2], false);
    next_round();

    int first = 0;

    while (line[first]->request->uid == 1)
        ck_assert_int_eq(line[first++]->patience_ms, usual_ms);
    ck_assert_ptr_eq(line[first], &jobs[2]);
    ck_assert_ptr_eq(line[EACH_ROUND - 1], &jobs[0]);
    ck_assert_int_le(jobs[0].patience_ms, usual_ms / 10);
    turns.patient_from_ms -= 5 * MINUTE_MS;
    next_round();
    ck_assert_int_eq(jobs[0].patience_ms, usual_ms);
    log_turns_free(&turns);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("log_turns");
    TCase *tests = sandbox_add_case(suite, "log_turns");

    tcase_add_loop_test(tests, errors_and_the_largest_jobs_are_in_every_round_and_none_starves, 0,
                        2);
    tcase_add_test(
        tests, after_a_hang_the_owner_comes_last_with_other_directories_first_and_little_patience);
    return suite;
}
