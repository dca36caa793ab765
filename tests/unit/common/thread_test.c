/* Errands: who destroys one, and when its starter is woken. */
#include <semaphore.h>

#include "common/base/base.h"
#include "common/base/thread.h"
#include "support/test_main.h"

enum {
    RACES = 500
};

struct work {
    struct errand errand;
    int result;
};

static sem_t may_finish;
static sem_t destroyed;
static atomic_int wakes;
static atomic_bool saw_abandonment;

static void run_cb(void *context)
{
    struct work *work = context;

    sem_wait(&may_finish);
    saw_abandonment = work->errand.abandoned;
    work->result = 42;
}

static void destroy_cb(void *work)
{
    free(work);
    sem_post(&destroyed);
}

static void wake_cb(void *count)
{
    ++*(atomic_int *)count;
}

static void set_up(void)
{
    sem_init(&may_finish, 0, 0);
    sem_init(&destroyed, 0, 0);
    wakes = 0;
}

static struct work *start(void)
{
    struct work *work = xcalloc(1, sizeof(*work));

    work->errand = (struct errand){run_cb, destroy_cb, work, .waker = {wake_cb, &wakes}};
    ck_assert_int_eq(errand_start(&work->errand), 0);
    return work;
}

START_TEST(a_finished_errand_wakes_its_starter_and_lasts_until_it_is_abandoned)
{
    struct work *work = start();

    ck_assert(!work->errand.finished);
    sem_post(&may_finish);
    errand_wait(&work->errand);
    ck_assert_int_eq(work->result, 42);
    ck_assert_int_eq(wakes, 1);
    ck_assert_int_eq(sem_trywait(&destroyed), -1);
    errand_abandon(&work->errand);
    ck_assert_int_eq(sem_trywait(&destroyed), 0);
}
END_TEST

START_TEST(an_abandoned_errand_wakes_nobody_and_its_thread_destroys_it)
{
    errand_abandon(&start()->errand);
    ck_assert_int_eq(sem_trywait(&destroyed), -1);
    sem_post(&may_finish);
    sem_wait(&destroyed);
    ck_assert(saw_abandonment);
    ck_assert_int_eq(wakes, 0);
}
END_TEST

START_TEST(an_errand_that_is_abandoned_as_it_finishes_is_destroyed_once)
{
    for (int i = 0; i < RACES; i++) {
        struct work *work = start();

        sem_post(&may_finish);
        if (i % 2 == 1)
            sched_yield();
        errand_abandon(&work->errand);

        int wakes_before = wakes;

        sem_wait(&destroyed);
        ck_assert_int_eq(wakes, wakes_before);
    }
    ck_assert_int_eq(sem_trywait(&destroyed), -1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("thread");
    TCase *tests = tcase_create("errand");

    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_finished_errand_wakes_its_starter_and_lasts_until_it_is_abandoned);
    tcase_add_test(tests, an_abandoned_errand_wakes_nobody_and_its_thread_destroys_it);
    tcase_add_test(tests, an_errand_that_is_abandoned_as_it_finishes_is_destroyed_once);
    suite_add_tcase(suite, tests);
    return suite;
}
