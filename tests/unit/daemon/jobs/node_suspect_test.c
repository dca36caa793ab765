/* Which node is blamed: seeded weeks of a cluster, and an array whose tasks fail on one node. */
#include <stdio.h>

#include "unit/common/capture/capture_rig.h"

enum {
    NODES = 100,
    OWNERS = 40,
    PLANTED = 10,
    WEEK = 7 * DAY,
    START = 1767225600,
};

struct cluster {
    struct rig *rig;
    int64_t dice;
    int next_id;
    int64_t blamed_after[NODES]; /* jobs since it went bad */
    int64_t bad_jobs[NODES];
    int false_alarms;
    char last_text[400];
};

static int below(struct cluster *cluster, int limit)
{
    cluster->dice = hash_bytes(&cluster->dice, sizeof(cluster->dice));
    return (int)(cluster->dice % limit);
}

static void raise_cb(void *context, const struct event *event)
{
    struct cluster *cluster = context;

    if (event->kind != EVENT_NODE_SUSPECT)
        return;

    int64_t node = span_number(span_of(event->subject + 1));

    snprintf(cluster->last_text, sizeof(cluster->last_text), "%s\n%s", event->text.summary,
             event->text.hints);
    cluster->false_alarms += cluster->bad_jobs[node] == 0;
    if (cluster->blamed_after[node] == 0)
        cluster->blamed_after[node] = cluster->bad_jobs[node];
}

static void begin(struct cluster *cluster, int seed)
{
    *cluster = (struct cluster){rig_of(""), .dice = seed};
    cluster->rig->tracker.raise = raise_cb;
    cluster->rig->tracker.raise_context = cluster;
}

/* `like` has the members that matter here. */
static void end_job(struct cluster *cluster, int node, int owner, bool failed, struct snapshot like)
{
    struct label id = label_printf("%d", ++cluster->next_id);
    struct label host = label_printf("n%d", node);
    struct label user = label_printf("u%d", owner);
    struct job job = job_blank();
    struct snapshot end = {0};

    fields_reset(&snapshot_fields, &end);
    end.job_id = id.text;
    end.nodes = host.text;
    end.user = user.text;
    end.command = "/run.sh";
    end.state = failed ? "FAILED" : "COMPLETED";
    end.sample.run_seconds = failed ? 20 : HOUR;
    end.end_time = like.end_time;
    end.submit_time = like.end_time - end.sample.run_seconds;
    end.array_job_id = like.array_job_id;
    end.interactive = like.interactive;
    end.log_cause = like.log_cause;
    tracker_observe(&cluster->rig->tracker, &job, &end, false);
}

static const struct {
    int jobs;
    int bad_node_fails; /* percent */
} weeks[] = {{3000, 100}, {10000, 90}, {30000, 100}, {30000, 90}, {60000, 95}};

/* A fifth of all jobs fail early, with no log to show whose fault it is. Nodes 0 to 9 go bad one
 * after another, and are mended after 20 jobs. */
START_TEST(a_week_gives_few_false_alarms_and_finds_bad_nodes)
{
    struct cluster cluster;
    int found = 0;

    begin(&cluster, _i + 1);
    for (int i = 0; i < weeks[_i].jobs; i++) {
        int at = (int)((int64_t)i * WEEK / weeks[_i].jobs);
        int node = below(&cluster, NODES);
        bool is_bad = node < PLANTED && at > node * 4 * HOUR && cluster.bad_jobs[node] < 20;

        cluster.bad_jobs[node] += is_bad;
        end_job(&cluster, node, below(&cluster, OWNERS),
                below(&cluster, 100) < (is_bad ? weeks[_i].bad_node_fails : 20),
                (struct snapshot){.end_time = START + at});
    }
    for (int node = 0; node < PLANTED; node++)
        found += cluster.blamed_after[node] > 0;
    printf("%d jobs: %d false alarms, %d of %d bad nodes found\n", weeks[_i].jobs,
           cluster.false_alarms, found, PLANTED);
    fflush(stdout);
    ck_assert_int_le(cluster.false_alarms, 1);
    ck_assert_int_ge(found, 9);
}
END_TEST

/* The failures come first, as they do: the siblings take an hour. */
START_TEST(siblings_that_succeed_elsewhere_are_enough)
{
    struct snapshot task = {.array_job_id = "77", .end_time = START};
    bool fails_everywhere = _i == 1;
    struct cluster cluster;

    begin(&cluster, 1);
    for (int i = 0; i < 28; i++)
        end_job(&cluster, 3, 1, true, task);
    ck_assert_int_eq(cluster.false_alarms, 0);
    for (int i = 0; i < 60; i++)
        end_job(&cluster, 10 + i % 30, 1, fails_everywhere, task);
    ck_assert_int_eq(cluster.false_alarms, !fails_everywhere);
    if (!fails_everywhere)
        ASSERT_HAS(cluster.last_text, "28 of 28 tasks of array 77 failed on n3\nOn other nodes, ");
}
END_TEST

START_TEST(an_array_that_runs_on_one_node_alone_says_nothing_of_it)
{
    struct snapshot task = {.array_job_id = "77", .end_time = START};
    struct cluster cluster;

    begin(&cluster, 1);
    for (int i = 0; i < 70; i++)
        end_job(&cluster, 3, 1, i % 7 != 0, task);
    ck_assert_int_eq(cluster.false_alarms, 0);
}
END_TEST

static const struct {
    struct snapshot like;
    bool has_success;
    int alarms;
} threes[] = {
    {{.end_time = START}, false, 1},
    {{.end_time = START}, true, 0},
    {{.end_time = START, .interactive = 1}, false, 0},
    {{.end_time = START, .log_cause = "python_syntax"}, false, 0},
    {{.end_time = START, .log_cause = "missing_library"}, false, 1},
};

START_TEST(three_owners_are_enough_only_with_no_other_evidence)
{
    struct cluster cluster;

    begin(&cluster, 1);
    if (threes[_i].has_success)
        end_job(&cluster, 3, 9, false, threes[_i].like);
    for (int owner = 0; owner < 3; owner++)
        end_job(&cluster, 3, owner, true, threes[_i].like);
    ck_assert_int_eq(cluster.false_alarms, threes[_i].alarms);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("node_suspect");
    TCase *tests = sandbox_add_case(suite, "node_suspect");

    tcase_add_loop_test(tests, a_week_gives_few_false_alarms_and_finds_bad_nodes, 0, ROWS(weeks));
    tcase_add_loop_test(tests, siblings_that_succeed_elsewhere_are_enough, 0, 2);
    tcase_add_test(tests, an_array_that_runs_on_one_node_alone_says_nothing_of_it);
    tcase_add_loop_test(tests, three_owners_are_enough_only_with_no_other_evidence, 0,
                        ROWS(threes));
    return suite;
}
