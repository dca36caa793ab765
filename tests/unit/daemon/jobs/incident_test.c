/* Which failures make an incident: small cases, any order of files, and busy weeks. */
#include <stdio.h>

#include "common/base/json.h"
#include "unit/common/capture/capture_rig.h"

#define LAUNCH "launch_failed"
#define HELD "held"
#define WELL "completed"
#define FAULT "filesystem_fault"

enum {
    START = 1767225600
};

struct end {
    const char *cause;
    int owner;
    int node;
    int at; /* seconds after START */
    const char *facts;
    const char *state;
    const char *log; /* in the owner's working directory, unless it starts with a slash */
};

struct cluster {
    struct rig *rig;
    struct event_list incidents;
    int suspects;
    int64_t dice;
    int marked;
};

static void raise_cb(void *context, const struct event *event)
{
    struct cluster *cluster = context;

    if (event->kind == EVENT_INCIDENT)
        event_list_add(&cluster->incidents, event);
    cluster->suspects += event->kind == EVENT_NODE_SUSPECT;
    cluster->marked += event->is_in_incident;
}

static void free_cluster(void *cluster)
{
    event_list_free(&((struct cluster *)cluster)->incidents);
    free(cluster);
}

static struct cluster *begin(int seed)
{
    struct cluster *cluster = xcalloc(1, sizeof(*cluster));

    sandbox_defer(free_cluster, cluster);
    *cluster = (struct cluster){rig_of(""), .dice = seed};
    cluster->rig->tracker.raise = raise_cb;
    cluster->rig->tracker.raise_context = cluster;
    return cluster;
}

static int below(struct cluster *cluster, int limit)
{
    cluster->dice = hash_bytes(&cluster->dice, sizeof(cluster->dice));
    return (int)(cluster->dice % limit);
}

static void end_job(struct cluster *cluster, struct end end)
{
    struct label id = label_printf("%d%03d%03d", 1 + end.at, end.owner, end.node);
    struct label host = label_printf("n%d", end.node);
    struct label user = label_printf("u%d", end.owner);
    struct label home = label_printf("/home/%s", user.text);
    struct label log = label_printf("%s/%s", home.text, end.log ? end.log : "1.out");
    struct job job = job_blank();
    struct snapshot seen = {0};

    fields_reset(&snapshot_fields, &seen);
    seen.job_id = id.text;
    seen.nodes = host.text;
    seen.user = user.text;
    seen.partition = "batch";
    seen.work_dir = home.text;
    seen.std_out = seen.std_err = end.log && *end.log == '/' ? end.log : log.text;
    seen.state = end.state ? end.state : "FAILED";
    seen.sample.run_seconds = 20;
    seen.end_time = START + end.at;
    seen.submit_time = seen.end_time - 20;
    seen.log_facts = end.facts;
    if (text_equal(end.cause, WELL)) {
        seen.state = "COMPLETED";
    } else if (text_equal(end.cause, LAUNCH)) {
        seen.signal = SIGNAL_LAUNCH_FAILED;
    } else if (text_equal(end.cause, HELD)) {
        seen.state = "PENDING";
        seen.reason = "launch_failed_requeued_held";
        seen.restarts = 1;
        seen.nodes = NULL;
        seen.batch_host = host.text;
        seen.sample.captured_at = START + DAY;
    } else {
        seen.log_cause = end.cause;
        seen.log_cause_is_shared = text_equal(end.cause, "site_shared") ? "yes" : NULL;
    }
    tracker_observe(&cluster->rig->tracker, &job, &seen, false);
}

static size_t count_incidents(struct cluster *cluster)
{
    memory_store_raise_incidents(&cluster->rig->tracker);
    return cluster->incidents.count;
}

/* Three owners on three nodes, from that second on. */
/* clang-format off */
#define THREE(cause, from, ...) \
    {cause, 1, 1, .at = (from), __VA_ARGS__}, {cause, 2, 2, .at = (from) + 30, __VA_ARGS__}, \
    {cause, 3, 3, .at = (from) + 60, __VA_ARGS__}
/* clang-format on */

static const struct {
    const char *title;
    size_t incidents;
    struct end ends[12];
} stories[] = {
    {"a filesystem", 1, {THREE(FAULT, 0, NULL)}},
    {"a full disk", 1, {THREE("disk_full", 0, NULL)}},
    {"a licence", 1, {THREE("licence_refused", 0, NULL)}},
    {"launches", 1, {THREE(LAUNCH, 0, NULL)}},
    {"three typos", 0, {THREE(LAUNCH, 0, .log = "lgos/1.out")}},
    {"one output folder", 1, {THREE(LAUNCH, 0, .log = "/project/logs/1.out")}},
    {"typos, or a filesystem that has gone",
     1,
     {THREE(LAUNCH, 0, .log = "logs/1.out"), {FAULT, 4, 4, .at = 70}}},
    {"too many for typos",
     1,
     {THREE(LAUNCH, 0, .log = "logs/1.out"),
      {LAUNCH, 4, 4, .at = 70, .log = "logs/1.out"},
      {LAUNCH, 5, 5, .at = 80, .log = "logs/1.out"},
      {LAUNCH, 6, 6, .at = 90, .log = "logs/1.out"}}},
    {"a typo, and two faults",
     0,
     {{LAUNCH, 9, 9, .at = 0, .log = "logs/1.out"},
      {FAULT, 1, 1, .at = 300},
      {FAULT, 2, 2, .at = 301}}},
    {"held jobs", 1, {THREE(HELD, 0, NULL)}},
    {"exits with 0", 1, {THREE(FAULT, 0, NULL, "COMPLETED")}},
    {"timeouts", 1, {THREE(FAULT, 0, NULL, "TIMEOUT")}},
    {"a site's cause", 1, {THREE("site_shared", 0, NULL)}},
    {"a site's other cause", 0, {THREE("site_own", 0, NULL)}},
    {"Python errors", 0, {THREE("python_exception", 0, NULL), THREE("python_exception", 5, NULL)}},
    {"one module", 1, {THREE("unknown_module", 0, "env_module:gcc/12")}},
    {"modules with no names", 0, {THREE("unknown_module", 0, NULL)}},
    {"three modules",
     0,
     {{"unknown_module", 1, 1, .at = 0, "env_module:a"},
      {"unknown_module", 2, 2, .at = 1, "env_module:b"},
      {"unknown_module", 3, 3, .at = 2, "env_module:c"}}},
    {"two owners",
     0,
     {{FAULT, 1, 1, .at = 0},
      {FAULT, 2, 2, .at = 1},
      {FAULT, 1, 3, .at = 2},
      {FAULT, 2, 4, .at = 3}}},
    {"one node, and a typo elsewhere",
     0,
     {{LAUNCH, 1, 1, .at = 0},
      {LAUNCH, 2, 1, .at = 1},
      {LAUNCH, 3, 1, .at = 2},
      {LAUNCH, 4, 2, .at = 3}}},
    {"two nodes", 1, {{LAUNCH, 1, 1, .at = 0}, {LAUNCH, 2, 1, .at = 1}, {LAUNCH, 3, 2, .at = 2}}},
    {"one node is filled first",
     1,
     {{"licence_refused", 1, 1, .at = 0},
      {"licence_refused", 2, 1, .at = 1},
      {"licence_refused", 3, 1, .at = 2},
      {"licence_refused", 4, 2, .at = 3}}},
    {"one node, and a stray fault elsewhere",
     0,
     {{FAULT, 1, 1, .at = 0},
      {FAULT, 2, 1, .at = 1},
      {FAULT, 3, 1, .at = 2},
      {FAULT, 4, 1, .at = 3},
      {FAULT, 5, 2, .at = 4}}},
    {"held on one node", 0, {{HELD, 1, 1, .at = 0}, {HELD, 2, 1, .at = 1}, {HELD, 3, 1, .at = 2}}},
    {"old holds, seen together",
     0,
     {{HELD, 1, 1, .at = 0}, {HELD, 2, 2, .at = HOUR}, {HELD, 3, 3, .at = 2 * HOUR}}},
    {"too far apart",
     0,
     {{FAULT, 1, 1, .at = 0}, {FAULT, 2, 2, .at = 400}, {FAULT, 3, 3, .at = 800}}},
    {"two causes of one outage",
     1,
     {{FAULT, 1, 1, .at = 0}, {LAUNCH, 2, 2, .at = 1}, {LAUNCH, 3, 3, .at = 2}}},
    {"a full disk that stops launches", 1, {THREE("disk_full", 0, NULL), THREE(LAUNCH, 99, NULL)}},
    {"two outages at once", 2, {THREE(FAULT, 0, NULL), THREE("licence_refused", 9, NULL)}},
    {"again within the hour", 1, {THREE(FAULT, 0, NULL), THREE(FAULT, 50 * MINUTE, NULL)}},
    {"again after a quiet hour", 2, {THREE(FAULT, 0, NULL), THREE(FAULT, 70 * MINUTE, NULL)}},
    {"no hour is quiet",
     1,
     {THREE(FAULT, 0, NULL),
      {FAULT, 4, 4, .at = 50 * MINUTE},
      {FAULT, 5, 5, .at = 100 * MINUTE},
      THREE(FAULT, 150 * MINUTE, NULL)}},
};

static const char *incidents_of_story(int story, int seed)
{
    struct cluster *cluster = begin(seed);
    struct end ends[ARRAY_SIZE(stories->ends)];
    struct buffer lines = {0};
    int count = 0;

    for (; stories[story].ends[count].cause; count++)
        ends[count] = stories[story].ends[count];
    for (int left = count; left > 0; left--) {
        int next = seed == 0 ? count - left : below(cluster, left);

        end_job(cluster, ends[next]);
        if (seed == 0)
            count_incidents(cluster);
        else
            ends[next] = ends[left - 1];
    }
    ck_assert_msg(count_incidents(cluster) == stories[story].incidents, "%s, seed %d: %zu",
                  stories[story].title, seed, cluster->incidents.count);
    for (size_t i = 0; i < cluster->incidents.count; i++)
        buffer_printf(&lines, "%s %s\n", hash128_hex(&cluster->incidents.items[i]->id).text,
                      cluster->incidents.items[i]->incident);
    return sandbox_keep(buffer_take(&lines));
}

/* Seed 0 is a live watch, and the others are backlogs. */
START_TEST(each_story_gives_its_incidents_in_any_order)
{
    for (int story = 0; story < ROWS(stories); story++) {
        const char *live = incidents_of_story(story, 0);
        const char *backlog = incidents_of_story(story, 1);

        ck_assert_int_eq(strncmp(live, backlog, 32), 0);
        for (int seed = 2; seed < 6; seed++)
            ck_assert_str_eq(incidents_of_story(story, seed), backlog);
    }
}
END_TEST

static const struct {
    struct end stray;
    struct end outage;
} strays[] = {
    {{LAUNCH, .at = 0, .log = "logs/1.out"}, {.cause = FAULT}},
    {{LAUNCH, .at = 290, .log = "logs/1.out"}, {.cause = FAULT}},
    {{LAUNCH, .at = 0, .log = "logs/1.out"}, {LAUNCH, .log = "/project/logs/1.out"}},
    {{LAUNCH, .at = 0}, {.cause = FAULT}},
    {{FAULT, .at = 0}, {.cause = LAUNCH}},
};

/* The outage's last failure is of the stray's kind. */
START_TEST(a_stray_failure_before_an_outage_is_no_part_of_it)
{
    struct cluster *cluster = begin(1);
    struct end end = strays[_i].outage;

    end_job(cluster, strays[_i].stray);
    for (int i = 1; i <= 4; i++) {
        end.owner = end.node = i;
        end.at = 300 + i;
        if (i == 4)
            end.cause = strays[_i].stray.cause;
        end_job(cluster, end);
    }
    ck_assert_uint_eq(count_incidents(cluster), 1);

    const struct event *incident = cluster->incidents.items[0];

    ck_assert_str_eq(incident->subject, strays[_i].outage.cause);
    ASSERT_HAS(incident->incident, sandbox_format("\"began\":%d,", START + 301));
    ASSERT_HAS(incident->incident, "\"owners\":4");
}
END_TEST

START_TEST(one_owners_storm_is_no_incident_and_hides_none)
{
    struct cluster *cluster = begin(1);

    for (int i = 0; i < 300; i++)
        end_job(cluster, (struct end){LAUNCH, 9, i % 50, .at = i * MINUTE});
    ck_assert_uint_eq(count_incidents(cluster), 0);
    for (int i = 0; i < 3; i++)
        end_job(cluster, (struct end){LAUNCH, i, i, .at = 9 * HOUR + i});
    ck_assert_uint_eq(count_incidents(cluster), 1);
}
END_TEST

/* Even on the first day, when no usual rate is known. */
START_TEST(typos_are_weighed_against_what_completes_meanwhile)
{
    struct cluster *cluster = begin(1);
    bool is_typo = _i == 0;

    for (int i = 0; i < 3; i++)
        end_job(cluster, (struct end){is_typo ? LAUNCH : FAULT, i, i, .at = 100 * i});
    for (int i = 0; i < 20; i++)
        end_job(cluster, (struct end){WELL, 10 + i, i, .at = 10 * i});
    ck_assert_uint_eq(count_incidents(cluster), !is_typo);
}
END_TEST

START_TEST(a_daily_cluster_of_typos_becomes_usual)
{
    struct cluster *cluster = begin(1);

    for (int i = 0; i < 6; i++)
        end_job(cluster, (struct end){"disk_quota", i, i, .at = i * 3 * HOUR});
    for (int i = 0; i < 3; i++)
        end_job(cluster, (struct end){"disk_quota", i, i, .at = DAY + i});
    ck_assert_uint_eq(count_incidents(cluster), 0);
    for (int i = 3; i < 6; i++)
        end_job(cluster, (struct end){"disk_quota", i, i, .at = DAY + i});
    ck_assert_uint_eq(count_incidents(cluster), 1);
}
END_TEST

/* Slurm fills one node first. Without the incident, its later failures would get it blamed. */
START_TEST(an_incidents_failures_count_against_no_node)
{
    struct cluster *cluster = begin(1);

    for (int i = 0; i < 8; i++)
        end_job(cluster, (struct end){LAUNCH, i, i == 2 || i == 3 ? 2 : 1, .at = i});
    ck_assert_uint_eq(count_incidents(cluster), 1);
    ck_assert_int_eq(cluster->marked, 6);
    end_job(cluster, (struct end){NULL, 20, 1, .at = 60});
    ck_assert_int_eq(cluster->suspects, 0);
    for (int i = 0; i < 3; i++)
        end_job(cluster, (struct end){"gpu_fault", 30 + i, 1, .at = 100 + i});
    ck_assert_int_eq(cluster->suspects, 1);
}
END_TEST

enum {
    OWNERS = 80,
    NODES = 100,
    OUTAGE_SECONDS = 20 * MINUTE,
};

static struct end ordinary_end(struct cluster *cluster, int at)
{
    static const char *const modules[] = {"module:torch", "module:numpy", "module:pandas"};
    struct end end = {WELL, below(cluster, OWNERS), below(cluster, NODES), .at = at};
    int dice = below(cluster, 1000);

    if (dice < 20)
        end.cause = LAUNCH;
    else if (dice < 35)
        end.cause = "disk_quota";
    else if (dice < 65)
        end =
            (struct end){"missing_python_module", end.owner, end.node, .at = at, modules[dice % 3]};
    else if (dice < 66)
        end.cause = "disk_full";
    return end;
}

/* By day a job ends every 15 seconds, and by night a quarter as many. From the second day on, a
 * daily outage may fail four jobs in five. TEST_THOROUGH runs more and longer weeks. */
START_TEST(a_busy_week_has_only_its_planted_incidents)
{
    static const char *const outages[] = {LAUNCH, FAULT, "disk_quota", "licence_refused"};
    struct cluster *cluster = begin(_i + 1);
    int days = getenv("TEST_THOROUGH") ? 7 : 3;
    int slowest = 0;
    int jobs = 0;

    for (int at = 0; at < days * DAY; jobs++) {
        int into_outage = at % DAY - 14 * HOUR;
        bool is_outage =
            _i % 2 == 0 && at > DAY && into_outage >= 0 && into_outage < OUTAGE_SECONDS;
        struct end end = ordinary_end(cluster, at);
        size_t before = cluster->incidents.count;

        if (is_outage && below(cluster, 5) > 0)
            end.cause = outages[at / DAY % ROWS(outages)];
        end_job(cluster, end);
        if (count_incidents(cluster) > before) {
            REQUIRE(is_outage, "a false alarm for %s after %d s", end.cause, at);
            slowest = MAX(slowest, into_outage);
        }
        at += 1 + below(cluster, at % DAY >= 8 * HOUR && at % DAY < 18 * HOUR ? 29 : 119);
    }
    printf("%d jobs: %zu incidents, the slowest after %d s\n", jobs, cluster->incidents.count,
           slowest);
    fflush(stdout);
    ck_assert_uint_eq(cluster->incidents.count, _i % 2 == 0 ? (size_t)days - 1 : 0);
    ck_assert_int_le(slowest, 5 * MINUTE);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("incident");
    TCase *tests = sandbox_add_case(suite, "incident");

    tcase_add_test(tests, each_story_gives_its_incidents_in_any_order);
    tcase_add_loop_test(tests, a_stray_failure_before_an_outage_is_no_part_of_it, 0, ROWS(strays));
    tcase_add_test(tests, one_owners_storm_is_no_incident_and_hides_none);
    tcase_add_loop_test(tests, typos_are_weighed_against_what_completes_meanwhile, 0, 2);
    tcase_add_test(tests, an_incidents_failures_count_against_no_node);
    tcase_add_test(tests, a_daily_cluster_of_typos_becomes_usual);
    tcase_add_loop_test(tests, a_busy_week_has_only_its_planted_incidents, 0,
                        getenv("TEST_THOROUGH") ? 20 : 1);
    return suite;
}
