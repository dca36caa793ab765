/* One owner's hung logs beside another owner's. The linker puts this file's child in the place of
 * the real one, so no other user is needed, and lets a child outlive being killed. */
#include "collector/logs/log_readers.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collector/logs/log_child.h"
#include "common/base/clock.h"
#include "common/base/units.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define LIMIT_MS (20 * SECOND_MS) /* which no healthy reading comes near */

enum {
    OTHER_OWNER = 1001,
    HUNG_OWNER = 1002, /* and all above it */
    MOST_CHILDREN = 8, /* of one owner */
    HUNG_OWNERS = 9,
    OTHERS_ENDS = 12,
};

static struct log_readers readers;
static bool children_outlive_kill;
static int answers;
static int mount_is_back[2] = {-1, -1}; /* a byte in this pipe ends every hang */
static int refusal; /* if set, the real child runs, and this is why it cannot become the owner */

/* NOLINTBEGIN(cert-dcl37-c, cert-dcl51-cpp): the linker's names */
int __real_kill(pid_t pid, int signal);
int __wrap_kill(pid_t pid, int signal);
int __wrap_initgroups(const char *user, gid_t group);
_Noreturn void __real_log_child_main(const struct signatures *signatures,
                                     const struct log_request *requests, size_t count, int fd);
_Noreturn void __wrap_log_child_main(const struct signatures *signatures,
                                     const struct log_request *requests, size_t count, int fd);

int __wrap_initgroups(const char *user, gid_t group)
{
    (void)user;
    (void)group;
    errno = refusal;
    return -1;
}

int __wrap_kill(pid_t pid, int signal)
{
    return children_outlive_kill ? 0 : __real_kill(pid, signal);
}

void __wrap_log_child_main(const struct signatures *signatures, const struct log_request *requests,
                           size_t count, int fd)
{
    struct log_findings findings = log_findings_none();

    if (refusal)
        __real_log_child_main(signatures, requests, count, fd);
    if (requests->uid >= HUNG_OWNER) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        poll(&(struct pollfd){.fd = mount_is_back[0], .events = POLLIN}, 1, LIMIT_MS * 2);
    }
    _exit(write(fd, &findings, sizeof(findings)) < 0);
}
/* NOLINTEND(cert-dcl37-c, cert-dcl51-cpp) */

static void count_cb(void *context, size_t index, const struct log_findings *findings)
{
    (void)context;
    (void)index;
    answers += findings != NULL;
}

static struct log_request end_of(int64_t uid, int64_t patience_ms)
{
    return (struct log_request){LOG_FOR_END, uid, .patience_ms = patience_ms};
}

static void run(struct log_request *requests, size_t count, int64_t limit_ms)
{
    log_readers_run(&readers, &(struct signatures){0}, requests, count, limit_ms, count_cb, NULL);
}

static void assert_only_other_owner_is_waited_for(void)
{
    struct log_request ends[] = {end_of(HUNG_OWNER, LIMIT_MS), end_of(OTHER_OWNER, LIMIT_MS)};
    int64_t started_ms = clock_monotonic_ms();

    run(ends, ARRAY_SIZE(ends), LIMIT_MS);
    ck_assert_int_lt(clock_monotonic_ms() - started_ms, LIMIT_MS);
    ck_assert_int_eq(answers, 1);
}

START_TEST(an_owner_whose_children_outlive_being_killed_is_not_waited_for)
{
    struct log_request ends[MOST_CHILDREN];

    children_outlive_kill = true;
    for (size_t i = 0; i < MOST_CHILDREN; i++)
        ends[i] = end_of(HUNG_OWNER, 1);
    run(ends, MOST_CHILDREN, LIMIT_MS);
    ck_assert_uint_eq(log_readers_count_stuck(&readers, HUNG_OWNER), MOST_CHILDREN);
    ck_assert_uint_eq(log_readers_count_stuck(&readers, OTHER_OWNER), 0);
    log_readers_begin_round(&readers);
    assert_only_other_owner_is_waited_for();
    log_readers_free(&readers);
}
END_TEST

START_TEST(a_child_that_the_rounds_limit_cuts_short_is_stuck_too)
{
    struct log_request end = end_of(HUNG_OWNER, LIMIT_MS);

    children_outlive_kill = true;
    /* On a slow machine the limit may pass before a child is started. */
    for (int64_t limit_ms = 10; map_count(&readers.unreaped) == 0; limit_ms *= 2)
        run(&end, 1, limit_ms);
    ck_assert(!end.has_hung);
    ck_assert_uint_eq(log_readers_count_stuck(&readers, HUNG_OWNER), 1);
    log_readers_free(&readers);
}
END_TEST

START_TEST(an_owners_hang_is_waited_for_once_a_round)
{
    struct log_request first = end_of(HUNG_OWNER, 1);
    struct log_request of_next_round = first;

    run(&first, 1, LIMIT_MS);
    ck_assert(first.has_hung);
    assert_only_other_owner_is_waited_for();
    log_readers_begin_round(&readers);
    run(&of_next_round, 1, LIMIT_MS);
    ck_assert(of_next_round.has_hung);
    log_readers_free(&readers);
}
END_TEST

static void end_hang_after_others_cb(void *context, size_t index,
                                     const struct log_findings *findings)
{
    count_cb(context, index, findings);
    if (findings && answers == OTHERS_ENDS)
        ck_assert_int_eq(write(mount_is_back[1], "", 1), 1);
}

START_TEST(many_owners_on_a_hung_mount_hold_up_no_other)
{
    struct log_request ends[HUNG_OWNERS * MOST_CHILDREN + OTHERS_ENDS];

    ck_assert_int_eq(pipe(mount_is_back), 0);
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        int64_t owner = (int64_t)i / MOST_CHILDREN;

        ends[i] = end_of(owner < HUNG_OWNERS ? HUNG_OWNER + owner : OTHER_OWNER, LIMIT_MS);
    }
    log_readers_run(&readers, &(struct signatures){0}, ends, ARRAY_SIZE(ends), LIMIT_MS,
                    end_hang_after_others_cb, NULL);
    ck_assert_int_eq(answers, ARRAY_SIZE(ends));
    log_readers_free(&readers);
}
END_TEST

START_TEST(a_hung_look_costs_its_owner_no_ends_cause)
{
    struct log_request look = {LOG_FOR_LOOK, HUNG_OWNER, .patience_ms = 1};
    struct log_request end = end_of(HUNG_OWNER, 1);

    run(&look, 1, LIMIT_MS);
    run(&end, 1, LIMIT_MS);
    ck_assert(look.has_hung && end.has_hung);
    log_readers_free(&readers);
}
END_TEST

/* In a container, an id that is not mapped is invalid. A lack of rights stops everyone's looks. */
START_TEST(one_owners_invalid_ids_are_no_lack_of_rights)
{
    struct log_request end = end_of(geteuid() == 0 ? 1 : 0, LIMIT_MS);

    refusal = _i ? EPERM : EINVAL;
    children_outlive_kill = true;
    run(&end, 1, LIMIT_MS);
    while (map_count(&readers.unreaped) > 0)
        log_readers_count_stuck(&readers, end.uid);
    ck_assert_int_eq(answers, 0);
    ck_assert_int_eq(readers.lacks_rights, refusal == EPERM);
    log_readers_free(&readers);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("log_readers");
    TCase *tests = sandbox_add_case(suite, "log_readers");

    tcase_add_test(tests, an_owner_whose_children_outlive_being_killed_is_not_waited_for);
    tcase_add_test(tests, a_child_that_the_rounds_limit_cuts_short_is_stuck_too);
    tcase_add_test(tests, an_owners_hang_is_waited_for_once_a_round);
    tcase_add_test(tests, many_owners_on_a_hung_mount_hold_up_no_other);
    tcase_add_test(tests, a_hung_look_costs_its_owner_no_ends_cause);
    tcase_add_loop_test(tests, one_owners_invalid_ids_are_no_lack_of_rights, 0, 2);
    return suite;
}
