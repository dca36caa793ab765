/* A message names what a failed job or node really took with it, and nothing else. */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/audience.h"

#define WITH_NODES "[route all]\nevents = failures, nodes\nto = " AUDIENCE_CHANNELS "\n"

enum {
    READ_MS = 6000, /* enough to read a capture, wait for its cause, and post it */
    PARENT = 10101,
    CHILD = 10102,
};

static const char *owner = "alice";

static void wait_for_parent(int id, int parent)
{
    fake_job_append(FAKE_JOB(id, .state = "PENDING", .user = owner, .name = "step",
                             .reason = "Dependency",
                             .dependency = sandbox_format("afterok:%d(unfulfilled)", parent)));
}

/* `seconds` counts from the submission. */
static void cancel_waiting(int id, int parent, const char *condition, int seconds)
{
    fake_job_append(FAKE_JOB(id, .state = "CANCELLED", .user = owner, .name = "step",
                             .reason = "Dependency", .wait_seconds = seconds, .has_not_run = true,
                             .dependency = sandbox_format("afterok:%d(%s)", parent, condition)));
}

static void assert_named_once(const struct audience *audience, int id)
{
    AUDIENCE_EACH (member, audience) {
        int times = 0;

        for (int i = 0; i < recipient_count(member); i++)
            times += text_names_job(recipient_message(member, i), id);
        ck_assert_msg(times == 1, "%s has %d in %d messages:\n%.3000s", member->name, id, times,
                      recipient_text(member));
    }
}

static const struct {
    int pipelines;
    int depth;
    enum {
        TOGETHER,
        DEPENDANTS_FIRST,
        ACROSS_A_RESTART
    } order;
} pipelines[] = {
    {5, 3, TOGETHER},
    {5, 3, DEPENDANTS_FIRST},
    {5, 3, ACROSS_A_RESTART},
    {20, 9, TOGETHER},
};

static void fail_heads(int end)
{
    for (int head = PARENT; head < end; head += 100)
        fake_job_append(FAKE_JOB(head, .user = owner));
}

static void cancel_dependants(int end, int depth)
{
    for (int head = PARENT; head < end; head += 100)
        for (int id = head + 1; id <= head + depth; id++)
            cancel_waiting(id, id - 1, "failed", 700);
}

START_TEST(a_digest_names_the_cancelled_dependants_of_each_pipeline)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);
    const int end = PARENT + 100 * pipelines[_i].pipelines;
    const int depth = pipelines[_i].depth;

    HERALD_CONFIGURE(all->sections);
    for (int id = 20001; id <= 20003; id++)
        fake_job_append(FAKE_JOB(id, .user = owner));
    for (int head = PARENT; head < end; head += 100)
        for (int id = head + 1; id <= head + depth; id++)
            wait_for_parent(id, id - 1);

    struct process *daemon = herald_start();

    fake_clock_advance(READ_MS);
    if (pipelines[_i].order == DEPENDANTS_FIRST) {
        cancel_dependants(end, depth);
        fake_clock_advance(2000);
        fail_heads(end);
    } else {
        fail_heads(end);
        if (pipelines[_i].order == ACROSS_A_RESTART) {
            fake_clock_advance(READ_MS);
            daemon = herald_restart(daemon, 0);
        }
        cancel_dependants(end, depth);
    }
    fake_clock_advance(READ_MS);
    herald_restart(daemon, 60);
    fake_clock_advance(READ_MS);
    for (int head = PARENT; head < end; head += 100)
        for (int id = head; id <= head + depth; id++)
            assert_named_once(all, id);
    ASSERT_SHOWN(all, sandbox_format("That cancelled %d waiting jobs", depth),
                 pipelines[_i].pipelines);
    ASSERT_HAS(HERALD_OUTPUT("explain", "10503"), "about \"train (10501)");
    ck_assert_str_eq(HERALD_OUTPUT("queue"), "Nothing is queued.\n");
}
END_TEST

START_TEST(an_awaited_job_gets_its_own_mail_though_its_parents_failure_named_it)
{
    const struct audience *mail = audience_start("mail");
    bool is_later = _i;

    owner = sandbox_format("%s", getpwuid(geteuid())->pw_name);
    HERALD_CONFIGURE(mail->sections);
    wait_for_parent(CHILD, PARENT);

    struct process *daemon = herald_start();

    fake_clock_advance(READ_MS);
    HERALD_OUTPUT("me", "notify", "10102");
    fake_job_append(FAKE_JOB(PARENT, .user = owner));
    if (is_later) {
        mail_server_await(mail->members->mail, "scancel 10102");
        fake_clock_advance(READ_MS);
        herald_restart(daemon, 600);
    }
    cancel_waiting(CHILD, PARENT, "failed", 1300);
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(mail, "FAILED: train (10101)", 1);
    ASSERT_SHOWN(mail, "CANCELLED: step (10102)", 1);
    herald_assert_members(herald_delivery("10102", "cancelled", "mail"), "{'fate': 'sent'}");
}
END_TEST

/* The daemon sees the two ends as they happen, or both at once after a downtime. */
START_TEST(a_failure_does_not_claim_a_job_that_was_cancelled_before_it)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);
    bool was_down = _i;

    HERALD_CONFIGURE(all->sections);
    wait_for_parent(CHILD, PARENT);
    cancel_waiting(CHILD, PARENT, "unfulfilled", 100);
    if (!was_down) {
        struct process *daemon = herald_start();

        fake_clock_advance(READ_MS);
        herald_restart(daemon, 7200);
    }
    fake_job_append(FAKE_JOB(PARENT, .user = owner, .run_seconds = 7240, .limit_seconds = 9000));
    if (was_down)
        herald_start();
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(all, "FAILED: train (10101)", 1);
    ASSERT_SHOWN(all, "CANCELLED: step (10102)", 1);
    ASSERT_SHOWN(all, "waiting job", 0);
    herald_assert_members(herald_delivery("10102", "cancelled", "slack"), "{'fate': 'sent'}");
}
END_TEST

static void take_down(const char *node)
{
    if (access("captures/nodes.txt", F_OK) != 0)
        sandbox_write("captures/nodes.txt",
                      "JOB DETAILS FOR JOB nodes\n\ncaptured Mon Aug 25 08:11:00 UTC 2025\n\n");
    sandbox_append("captures/nodes.txt",
                   sandbox_format("Node=%s Change=node_down At=%ld Reason=Not responding\n", node,
                                  (long)time(NULL)));
}

START_TEST(a_killed_job_is_told_with_its_own_node)
{
    const struct audience *channels = audience_start(AUDIENCE_CHANNELS);

    HERALD_CONFIGURE(channels->sections, WITH_NODES);
    herald_start();
    fake_job_append(FAKE_JOB(PARENT, .state = "NODE_FAIL", .nodes = "gpu07", .user = owner));
    take_down("cpu01");
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(channels, "NODE FAILURE: 1 job killed on gpu07\n", 1);
    ASSERT_SHOWN(channels, "Down: cpu01", 1);
    ASSERT_SHOWN(channels, "submit it again: train (10101, alice)", 1);
    assert_named_once(channels, PARENT);
}
END_TEST

/* With accounting a requeue gives its cause. Without, only its node's failure explains it. */
START_TEST(six_hundred_nodes_and_their_requeues_are_all_counted_and_named)
{
    const struct audience *channels = audience_start(AUDIENCE_CHANNELS);
    const char *cause = _i ? "RequeueCause=NODE_FAIL\n" : "";

    HERALD_CONFIGURE(channels->sections, WITH_NODES);
    herald_start();
    for (int i = 1; i <= 600; i++) {
        const char *node = sandbox_format("n%03d", i);

        fake_job_append(FAKE_JOB(10000 + i, .state = "PENDING", .restarts = 1,
                                 .lines = sandbox_format("%sLeftNodes=%s\n", cause, node)));
        take_down(node);
    }
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(channels, "600 requeued from n[001-600]\n", 1);
    ASSERT_SHOWN(channels, "Requeued by Slurm: 10001-10600\n", 1);
    herald_assert_members(herald_delivery("10600", "requeued", "teams"),
                          "{'fate': 'sent', 'only_counted': false}");
}
END_TEST

/* The number before `words`, summed over the first lines of all messages. */
static long sum_in_titles(const struct recipient *recipient, const char *words)
{
    long sum = 0;

    for (int i = 0; i < recipient_count(recipient); i++) {
        const char *text = recipient_message(recipient, i);
        const char *number = strstr(text, words);

        if (!number || number > strchr(text, '\n'))
            continue;
        while (number[-1] != ' ')
            number--;
        sum += strtol(number, NULL, 10);
    }
    return sum;
}

/* No ids and no nodes form ranges, so the small services need several messages. */
START_TEST(scattered_nodes_and_requeues_are_counted_across_several_messages)
{
    const struct audience *channels = audience_start("slack, discord");

    HERALD_CONFIGURE(channels->sections, "[route all]\nevents = failures, nodes\n",
                     "to = slack, discord\n");
    for (int i = 0; i < 1200; i += 2) {
        const char *node = sandbox_format("n%d", 30000 + i);

        fake_job_append(FAKE_JOB(10000 + i, .state = "PENDING", .restarts = 1,
                                 .lines = sandbox_format("LeftNodes=%s\n", node)));
        take_down(node);
    }
    herald_start();
    fake_clock_advance(2 * READ_MS);
    AUDIENCE_EACH (member, channels) {
        const char *text = recipient_text(member);

        ck_assert_int_gt(recipient_count(member), 1);
        ck_assert_int_eq(sum_in_titles(member, " requeued from "), 600);
        for (int i = 0; i < 1200; i += 2) {
            ASSERT_HAS(text, sandbox_format("%d", 10000 + i));
            ASSERT_HAS(text, sandbox_format("%d", 30000 + i));
        }
    }
}
END_TEST

START_TEST(a_suspect_node_is_told_by_itself_during_a_storm)
{
    const struct audience *channels = audience_start(AUDIENCE_CHANNELS);

    HERALD_CONFIGURE(channels->sections,
                     "[route all]\nevents = failures, node_suspect\nto = " AUDIENCE_CHANNELS "\n");
    herald_start();
    for (int id = 10001; id <= 10060; id++)
        fake_job_append(FAKE_JOB(id, .nodes = "gpu07", .run_seconds = 20));
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(channels, "NODE SUSPECT: ", 1);
    AUDIENCE_EACH (member, channels) {
        int alone = 0;

        for (int i = 0; i < recipient_count(member); i++) {
            const char *text = recipient_message(member, i);

            alone += strstr(text, "NODE SUSPECT: ") == text && !strstr(text, "train");
        }
        ck_assert_int_eq(alone, 1);
        for (int id = 10001; id <= 10060; id++)
            ck_assert(text_names_job(recipient_text(member), id));
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("named_causes");
    TCase *tests = sandbox_add_case(suite, "named_causes");

    tcase_add_loop_test(tests, a_digest_names_the_cancelled_dependants_of_each_pipeline, 0,
                        ROWS(pipelines));
    tcase_add_loop_test(tests, an_awaited_job_gets_its_own_mail_though_its_parents_failure_named_it,
                        0, 2);
    tcase_add_loop_test(tests, a_failure_does_not_claim_a_job_that_was_cancelled_before_it, 0, 2);
    tcase_add_test(tests, a_killed_job_is_told_with_its_own_node);
    tcase_add_loop_test(tests, six_hundred_nodes_and_their_requeues_are_all_counted_and_named, 0,
                        2);
    tcase_add_test(tests, scattered_nodes_and_requeues_are_counted_across_several_messages);
    tcase_add_test(tests, a_suspect_node_is_told_by_itself_during_a_storm);
    return suite;
}
