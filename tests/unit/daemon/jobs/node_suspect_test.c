/* Which node is blamed: short stories of a few nodes, and seeded weeks of a cluster. */
#include <signal.h>
#include <stdio.h>

#include "unit/common/capture/capture_rig.h"

enum {
    NODES = 50,
    SLOTS = 4, /* on each node */
    OWNERS = 40,
    WEEK = 7 * DAY,
    START = 1767225600,
    MOST_RUNS = 40000,
};

/* One job. Times are in seconds from START. */
struct run {
    int node;
    int owner;
    int script;
    int array; /* 0 if it is no task */
    int submitted;
    int ended;
    int seconds;
    bool failed;
    bool is_out_of_time; /* it failed by the signal that warns of its limit */
    const char *cause;
    const char *facts;
    const char *state; /* if it neither failed nor completed */
    bool is_interactive;
    bool is_wide;
    bool lacks_node_count;
    bool is_struck; /* by a fault that a week has planted */
};

struct cluster {
    struct rig *rig;
    int64_t dice;
    struct run *runs;
    int count;
    int failures[NODES]; /* that planted faults have caused so far */
    int alarms[NODES];
    int named_after[NODES];        /* failures */
    uint64_t struck_owners[NODES]; /* a bit for each owner of a sound job among those */
    int all_alarms;
    bool is_week; /* in which only planted faults may raise an alarm */
    char text[600];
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

    snprintf(cluster->text, sizeof(cluster->text), "%s\n%s", event->text.summary,
             event->text.hints);
    cluster->all_alarms++;
    if (cluster->failures[node] == 0)
        REQUIRE(!cluster->is_week, "a false alarm: %s", cluster->text);
    if (cluster->alarms[node]++ == 0)
        cluster->named_after[node] = cluster->failures[node];
}

static void begin(struct cluster *cluster, int seed)
{
    *cluster =
        (struct cluster){rig_of(""), .dice = seed, .runs = xcalloc(MOST_RUNS, sizeof(struct run))};
    sandbox_defer(free, cluster->runs);
    cluster->rig->tracker.raise = raise_cb;
    cluster->rig->tracker.raise_context = cluster;
}

static void add(struct cluster *cluster, struct run run)
{
    REQUIRE(cluster->count < MOST_RUNS, "too many jobs");
    cluster->runs[cluster->count++] = run;
}

static void observe(struct cluster *cluster, const struct run *run)
{
    struct label id = label_printf("%d", (int)(run - cluster->runs) + 1000);
    struct label host = label_printf(run->is_wide ? "n[%d-40]" : "n%d", run->node);
    struct label user = label_printf("u%d", run->owner);
    struct label script = label_printf("/run%d.sh", run->script);
    struct label array = label_printf("%d", run->array);
    struct job job = job_blank();
    struct snapshot end = {0};

    fields_reset(&snapshot_fields, &end);
    end.job_id = id.text;
    end.nodes = host.text;
    end.node_count = run->is_wide ? 41 - run->node : 1;
    if (run->lacks_node_count)
        end.node_count = UNKNOWN;
    end.user = user.text;
    end.command = script.text;
    end.state = run->failed ? "FAILED" : "COMPLETED";
    if (run->state)
        end.state = run->state;
    end.exit_code = run->failed;
    end.signal = run->is_out_of_time ? SIGUSR1 : 0;
    end.limit_seconds = run->is_out_of_time ? run->seconds + 1 : DAY;
    end.sample.run_seconds = run->seconds;
    end.end_time = START + run->ended;
    end.submit_time = START + run->submitted;
    end.array_job_id = run->array ? array.text : NULL;
    end.interactive = run->is_interactive;
    end.log_cause = end.log_cause_name = end.log_summary = run->failed ? run->cause : NULL;
    end.log_facts = run->failed ? run->facts : NULL;
    tracker_observe(&cluster->rig->tracker, &job, &end, false);
}

static int compare_ends(const void *first, const void *second)
{
    return ((const struct run *)first)->ended - ((const struct run *)second)->ended;
}

enum order {
    LIVE,
    NEWEST_FIRST,
    SHUFFLED,
    ORDERS
};

static void play(struct cluster *cluster, enum order order)
{
    struct run *runs = cluster->runs;

    qsort(runs, (size_t)cluster->count, sizeof(*runs), compare_ends);
    for (int i = 0; i < cluster->count; i++) {
        int next = order == NEWEST_FIRST ? cluster->count - 1 - i : i;

        if (order == SHUFFLED) {
            int other = i + below(cluster, cluster->count - i);
            struct run chosen = runs[other];

            runs[other] = runs[i];
            runs[i] = chosen;
        }
        cluster->failures[runs[next].node] += runs[next].is_struck;
        observe(cluster, &runs[next]);
    }
}

/* Jobs like `run`, which end `every` so many seconds. They go round that many nodes and owners. */
struct series {
    int count;
    struct run run;
    int nodes;
    int owners;
    int every;
    bool is_resubmitted; /* or else all were submitted at once */
};

#define TASK .array = 7
#define FAIL .failed = true
#define NO_TORCH .cause = "missing_python_module", .facts = "module:torch"
#define NO_SAMTOOLS .cause = "command_not_found", .facts = "command:samtools"
#define GOOD_MORNING                                                                               \
    {                                                                                              \
        400, .run = {TASK, .node = 0}, .nodes = 4, .every = 10                                     \
    }
#define THEN .ended = 5000
#define ON_OTHERS(jobs, ...)                                                                       \
    {                                                                                              \
        jobs, .run = {TASK, .node = 1, __VA_ARGS__}, .nodes = 3, .every = 10                       \
    }
#define OF_OWNERS(jobs, ...)                                                                       \
    {                                                                                              \
        jobs, .run = {FAIL, THEN, __VA_ARGS__}, .owners = jobs, .every = 60                        \
    }
#define BUSY                                                                                       \
    {                                                                                              \
        200, .run = {.owner = 30}, .owners = 5, .every = 600, .is_resubmitted = true               \
    }
#define SPREAD(jobs, ...)                                                                          \
    {                                                                                              \
        jobs, .run = {FAIL, THEN, __VA_ARGS__}, .owners = jobs, .every = 5 * HOUR                  \
    }

/* Node 0 is the one in doubt. */
static const struct {
    const char *title;
    struct series series[4];
    int alarms;
} stories[] = {
    {"it breaks after 100 tasks", {GOOD_MORNING, {12, .run = {TASK, FAIL, THEN}}}, 1},
    {"once a streak", {GOOD_MORNING, {90, .run = {TASK, FAIL, THEN}, .every = HOUR}}, 1},
    {"late failures", {GOOD_MORNING, {12, .run = {TASK, FAIL, THEN, .seconds = HOUR}}}, 1},
    {"any cause", {GOOD_MORNING, {12, .run = {TASK, FAIL, THEN, .cause = "python_syntax"}}}, 1},
    {"a few bad inputs", {GOOD_MORNING, {8, .run = {TASK, FAIL, THEN}}}, 0},
    {"the work breaks everywhere",
     {GOOD_MORNING, {90, .run = {TASK, FAIL, THEN}, .nodes = 4, .every = 1}},
     0},
    {"it swallows tasks", {{80, .run = {TASK, FAIL}, .every = 1}, ON_OTHERS(8, THEN)}, 1},
    {"no sibling has ended yet", {{80, .run = {TASK, FAIL}, .every = 1}}, 0},
    {"it runs most of a bug", {{80, .run = {TASK, FAIL}, .every = 1}, ON_OTHERS(4, FAIL, THEN)}, 0},
    {"one script and no array",
     {{12, .run = {FAIL}, .every = 1}, {12, .run = {.node = 1, THEN}, .nodes = 3}},
     1},
    {"a script is debugged, and then works",
     {{20, .run = {FAIL}, .every = 120, .is_resubmitted = true},
      {30, .run = {.node = 1, .submitted = 2390, THEN}, .nodes = 3}},
     0},
    {"out of time", {GOOD_MORNING, {30, .run = {TASK, FAIL, THEN, .is_out_of_time = true}}}, 0},
    {"out of memory", {GOOD_MORNING, {30, .run = {TASK, FAIL, THEN, .cause = "out_of_memory"}}}, 0},
    {"time limits", {GOOD_MORNING, {30, .run = {TASK, THEN, .state = "TIMEOUT"}}}, 0},

    {"three owners", {OF_OWNERS(3, .seconds = 20)}, 1},
    {"three owners, and one later",
     {OF_OWNERS(3, .seconds = 20), {1, .run = {FAIL, .ended = 20000}}},
     1},
    {"three owners, around an array",
     {OF_OWNERS(3, .seconds = 20),
      {50, .run = {TASK, FAIL, .owner = 1, .ended = 5010}, .every = 1}},
     1},
    {"three owners, whose logs fit", {OF_OWNERS(3, .cause = "missing_file")}, 1},
    {"three owners' own mistakes", {OF_OWNERS(3, .cause = "python_syntax")}, 0},
    {"three owners, each with another error",
     {{1, .run = {FAIL, .owner = 1, .cause = "missing_file"}},
      {1, .run = {FAIL, .owner = 2, .cause = "segmentation_fault"}},
      {1, .run = {FAIL, .owner = 3}}},
     0},
    {"three owners, beside another error",
     {OF_OWNERS(3, .seconds = 20),
      {1, .run = {FAIL, .owner = 5, .ended = 5070, .cause = "aborted"}}},
     1},
    {"three sessions", {OF_OWNERS(3, .is_interactive = true)}, 0},
    {"three wide jobs", {OF_OWNERS(3, .is_wide = true)}, 0},
    {"three with no node count", {OF_OWNERS(3, .lacks_node_count = true)}, 1},
    {"three wide ones with none", {OF_OWNERS(3, .is_wide = true, .lacks_node_count = true)}, 0},

    {"a faulty GPU among good ones", {BUSY, SPREAD(4, .cause = "gpu_fault", .seconds = HOUR)}, 1},
    {"two owners meet a faulty GPU", {BUSY, SPREAD(2, .cause = "gpu_fault")}, 1},
    {"one owner meets a faulty GPU",
     {BUSY, {3, .run = {FAIL, THEN, .cause = "gpu_fault"}, .every = HOUR}},
     0},
    {"two owners lack a module",
     {BUSY, SPREAD(2, .cause = "unknown_module", .facts = "env_module:gcc")},
     0},
    {"owners lack a module",
     {BUSY, SPREAD(3, .cause = "unknown_module", .facts = "env_module:gcc")},
     1},
    {"each misspells another module",
     {BUSY,
      {1, .run = {FAIL, THEN, .owner = 1, .cause = "unknown_module", .facts = "env_module:gc"}},
      {1, .run = {FAIL, THEN, .owner = 2, .cause = "unknown_module", .facts = "env_module:pyton"}},
      {1, .run = {FAIL, THEN, .owner = 3, .cause = "unknown_module", .facts = "env_module:cudaa"}}},
     0},
    {"a Python module is on other nodes",
     {BUSY, OF_OWNERS(3, NO_TORCH), {1, .run = {.node = 1, .owner = 1, .ended = 9000}}},
     1},
    {"a command is on other nodes",
     {BUSY, OF_OWNERS(3, NO_SAMTOOLS), {1, .run = {.node = 1, .owner = 1}}},
     1},
    {"owners forget a module now and then",
     {BUSY, SPREAD(4, NO_TORCH), {1, .run = {.node = 1, .owner = 1}}},
     0},
    {"a command may be on no node", {BUSY, OF_OWNERS(6, NO_SAMTOOLS)}, 0},
    {"a Python module with no name",
     {BUSY, OF_OWNERS(3, .cause = "missing_python_module"), {1, .run = {.node = 1, .owner = 1}}},
     0},
    {"an array lacks a module",
     {BUSY,
      {8, .run = {TASK, FAIL, .cause = "unknown_module"}, .every = HOUR},
      ON_OTHERS(20, THEN)},
     1},
    {"the module is gone everywhere",
     {{12, .run = {FAIL, .cause = "unknown_module", .seconds = HOUR}, .nodes = 2, .owners = 5,
       .every = 60, .is_resubmitted = true}},
     0},

    {"everybody fails there", {{9, .run = {.owner = 30}}, OF_OWNERS(12, .seconds = HOUR)}, 1},
    {"everybody fails everywhere",
     {{200, .run = {FAIL, .seconds = HOUR}, .nodes = 5, .owners = 39, .every = 600,
       .is_resubmitted = true}},
     0},
    {"the only node, and one owner",
     {{100, .run = {TASK, .node = 0}, .every = 10}, {50, .run = {TASK, FAIL, THEN}}},
     0},
};

static void add_series(struct cluster *cluster, const struct series *series)
{
    for (int i = 0; i < series->count; i++) {
        struct run run = series->run;

        run.node += i % MAX(series->nodes, 1);
        run.owner += i % MAX(series->owners, 1);
        run.ended += i * series->every;
        if (series->is_resubmitted)
            run.submitted = run.ended;
        add(cluster, run);
    }
}

static void tell(struct cluster *cluster, int story, enum order order)
{
    begin(cluster, 1);
    for (int i = 0; i < ROWS(stories[story].series); i++)
        add_series(cluster, &stories[story].series[i]);
    play(cluster, order);
}

START_TEST(a_story_has_the_same_verdict_in_any_order)
{
    for (enum order order = LIVE; order < ORDERS; order++) {
        struct cluster cluster;

        tell(&cluster, _i, order);
        ck_assert_msg(cluster.alarms[0] == stories[_i].alarms &&
                          cluster.all_alarms == stories[_i].alarms,
                      "%s, in order %d: %d alarms. %s", stories[_i].title, order,
                      cluster.all_alarms, cluster.text);
    }
}
END_TEST

START_TEST(the_message_gives_evidence_cause_example_and_next_step)
{
    struct cluster cluster;

    begin(&cluster, 1);
    add(&cluster, (struct run){.owner = 9});
    add_series(&cluster, &(struct series)ON_OTHERS(30, .ended = 0));
    add_series(&cluster,
               &(struct series){7, .run = {TASK, FAIL, THEN, .cause = "disk_full"}, .every = 10});
    add_series(&cluster, &(struct series){3, .run = {TASK, FAIL, .ended = 5100}, .every = 10});
    play(&cluster, LIVE);
    ck_assert_str_eq(
        cluster.text,
        "10 of the last 10 jobs on n0 failed\n"
        "They belong to 1 owner, and ended within 2m. On other nodes, the same scripts "
        "completed at least 30 times.\n"
        "The commonest cause is \"disk full\" (7 of 10), as in job 1037.\n"
        "Check the node's mounts, disks and system log, and drain it if the fault is "
        "there.");
}
END_TEST

START_TEST(the_message_names_no_commonest_cause_where_all_differ)
{
    struct cluster cluster;

    begin(&cluster, 1);
    for (int i = 0; i < 3; i++)
        add(&cluster, (struct run){FAIL, .owner = i, .ended = i, .cause = "unknown_module",
                                   .facts = sandbox_format("env_module:m%d", i)});
    play(&cluster, LIVE);
    ASSERT_HAS(cluster.text,
               "No two failed alike. The last was job 1002, with \"unknown module\".");
}
END_TEST

START_TEST(a_local_fault_leads_its_message_and_has_its_own_next_step)
{
    struct cluster cluster;

    begin(&cluster, 1);
    add_series(&cluster, &(struct series)SPREAD(2, .cause = "gpu_fault"));
    play(&cluster, LIVE);
    ASSERT_HAS(cluster.text, "2 jobs on n0 failed with \"gpu fault\"\n");
    ASSERT_HAS(cluster.text, "Check the node's GPUs, and");
}
END_TEST

START_TEST(three_owners_are_not_enough_on_a_node_that_completes_jobs)
{
    struct cluster cluster;

    begin(&cluster, 1);
    add(&cluster, (struct run){.owner = 9});
    add_series(&cluster, &(struct series)OF_OWNERS(3, .seconds = 20));
    play(&cluster, LIVE);
    ck_assert_int_eq(cluster.all_alarms, 0);
}
END_TEST

START_TEST(an_owner_who_fails_elsewhere_too_is_not_among_the_three)
{
    struct cluster cluster;

    begin(&cluster, 1);
    add(&cluster, (struct run){FAIL, .node = 1, .script = 1, .ended = 5010});
    add_series(&cluster, &(struct series)OF_OWNERS(3, .seconds = 20));
    play(&cluster, LIVE);
    ck_assert_int_eq(cluster.all_alarms, 0);
}
END_TEST

START_TEST(software_that_a_script_then_finds_on_the_node_is_not_missing)
{
    struct cluster cluster;

    begin(&cluster, 1);
    add_series(&cluster, &(struct series)OF_OWNERS(3, NO_TORCH));
    add_series(&cluster, &(struct series){2, .run = {.ended = 6000}, .nodes = 2, .every = 10});
    add(&cluster, (struct run){FAIL, NO_TORCH, .owner = 2, .ended = 7000});
    play(&cluster, LIVE);
    ck_assert_int_eq(cluster.all_alarms, 0);
}
END_TEST

START_TEST(the_message_counts_each_owners_work_elsewhere_once)
{
    struct cluster cluster;

    begin(&cluster, 1);
    add_series(&cluster, &(struct series){3, .run = {.node = 1}, .owners = 3});
    add_series(&cluster, &(struct series)OF_OWNERS(3, NO_TORCH));
    add(&cluster, (struct run){FAIL, NO_TORCH, .ended = 5090});
    add(&cluster, (struct run){FAIL, NO_TORCH, .owner = 1, .ended = 5100});
    play(&cluster, LIVE);
    ASSERT_HAS(cluster.text, "the same scripts completed at least 3 times.\n");
}
END_TEST

START_TEST(two_nodes_that_break_together_are_both_named)
{
    struct cluster cluster;

    begin(&cluster, 1);
    add_series(&cluster, &(struct series){400, .run = {TASK, .node = 0}, .nodes = 10, .every = 10});
    add_series(&cluster, &(struct series){24, .run = {TASK, FAIL, THEN}, .nodes = 2, .every = 1});
    play(&cluster, LIVE);
    ck_assert(cluster.alarms[0] == 1 && cluster.alarms[1] == 1 && cluster.all_alarms == 2);
}
END_TEST

/* On so few nodes, each failure is soon followed by another on the same one. */
START_TEST(no_node_of_a_small_cluster_is_named_when_all_fail)
{
    static const struct series everywhere[] = {
        {40, .run = {FAIL, .cause = "python_exception"}, .nodes = 2, .owners = 40, .every = 5},
        {40, .run = {FAIL}, .nodes = 3, .owners = 40, .every = 5},
        {40, .run = {FAIL}, .nodes = 4, .owners = 10, .every = 5},
    };
    struct cluster cluster;

    begin(&cluster, 1);
    add_series(&cluster, &everywhere[_i]);
    play(&cluster, LIVE);
    ck_assert_msg(cluster.all_alarms == 0, "%s", cluster.text);
}
END_TEST

/* A fifth of the jobs fail anywhere, and no two are the same work. */
START_TEST(several_bad_nodes_are_no_outage_but_all_nodes_are)
{
    int bad_nodes = _i == 0 ? 6 : NODES;
    struct cluster cluster;

    begin(&cluster, 1);
    for (int i = 0; i < 30 * NODES; i++) {
        struct run run = {.node = below(&cluster, NODES),
                          .owner = below(&cluster, OWNERS),
                          .script = i,
                          .ended = i * MINUTE,
                          .seconds = HOUR};

        run.failed = run.node < bad_nodes || below(&cluster, 5) == 0;
        add(&cluster, run);
    }
    play(&cluster, LIVE);
    ck_assert_int_eq(cluster.all_alarms, _i == 0 ? bad_nodes : 0);
}
END_TEST

static const char *const owners_causes[] = {
    NULL, NULL, "python_exception", "missing_file", "segmentation_fault", "unknown_module"};

/* A single job, an owner who debugs a script, or an array. */
static void submit_something(struct cluster *cluster, int number, int at)
{
    int kind = below(cluster, 100);
    struct run run = {.owner = below(cluster, OWNERS),
                      .script = below(cluster, 3),
                      .submitted = at,
                      .seconds = 10 * MINUTE + below(cluster, 3 * HOUR),
                      .cause = owners_causes[below(cluster, ROWS(owners_causes))]};

    if (text_equal(run.cause, "unknown_module"))
        run.facts = sandbox_format("env_module:typo%d", below(cluster, 200));
    if (text_equal(run.cause, "python_exception") && number % 4 != 0) {
        run.cause = "missing_python_module";
        run.facts = sandbox_format("module:common%d", number % 5);
    }
    if (kind < 80) {
        run.failed = below(cluster, 100) < 20;
        add(cluster, run);
    } else if (kind < 92) {
        run.failed = true;
        for (int tries = 3 + below(cluster, 13); tries > 0; tries--) {
            add(cluster, run);
            run.submitted += MINUTE + below(cluster, 5 * MINUTE);
        }
        run.failed = false;
        for (int jobs = below(cluster, 2) ? 1 : 20; jobs > 0; jobs--)
            add(cluster, run);
    } else {
        static const int percent_that_fail[] = {0, 0, 0, 0, 0, 2, 10, 30, 100, 100};
        int percent = percent_that_fail[below(cluster, ROWS(percent_that_fail))];

        run.array = number;
        for (int tasks = 10 + below(cluster, 140); tasks > 0; tasks--) {
            run.failed = below(cluster, 100) < percent;
            add(cluster, run);
        }
    }
}

/* The first nodes that Slurm fills stay healthy. These break in the middle of the week. */
static const struct fault {
    const char *title;
    int node;
    int seconds; /* until a job fails; 0 if that takes its whole run */
    const char *cause;
    int slots;  /* how many of the node's it strikes */
    int owners; /* and how many owners' jobs */
} faults[] = {
    {"fails every job at once", 3, 5, NULL, SLOTS, OWNERS},
    {"fails every job late", 5, 0, "python_exception", SLOTS, OWNERS},
    {"has one faulty GPU", 7, 0, "gpu_fault", 1, OWNERS},
    {"lacks a module", 9, 5, "unknown_module", SLOTS, OWNERS / 4},
};

static int compare_submissions(const void *first, const void *second)
{
    return ((const struct run *)first)->submitted - ((const struct run *)second)->submitted;
}

/* Each job takes the first free slot. The faults begin half a day apart, and last for two days. */
static void schedule(struct cluster *cluster)
{
    int free_at[NODES * SLOTS] = {0};

    qsort(cluster->runs, (size_t)cluster->count, sizeof(struct run), compare_submissions);
    for (struct run *run = cluster->runs; run < cluster->runs + cluster->count; run++) {
        int slot = 0;

        for (int other = 1; other < NODES * SLOTS && free_at[slot] > run->submitted; other++)
            if (free_at[other] < free_at[slot])
                slot = other;

        int start = MAX(free_at[slot], run->submitted);

        run->node = slot / SLOTS;
        run->seconds += below(cluster, run->seconds / 4);
        if (run->failed && (run->owner + run->script) % 4 != 0)
            run->seconds = 5 + below(cluster, 40);
        for (int i = 0; i < ROWS(faults); i++) {
            const struct fault *fault = &faults[i];
            int since = start - (3 * DAY + i * DAY / 2);

            if (run->node != fault->node || since < 0 || since > 2 * DAY ||
                slot % SLOTS >= fault->slots || run->owner >= fault->owners)
                continue;
            if (!run->failed)
                cluster->struck_owners[run->node] |= UINT64_C(1) << run->owner;
            run->failed = run->is_struck = true;
            run->cause = fault->cause;
            run->facts = "env_module:gcc";
            if (fault->seconds > 0)
                run->seconds = fault->seconds;
        }
        run->ended = free_at[slot] = start + run->seconds;
    }
}

static int compare_numbers(const void *first, const void *second)
{
    return *(const int *)first - *(const int *)second;
}

enum {
    MOST_WEEKS = 50
};

/* How many failures each kind of fault caused before its node was named, in each week. */
struct findings {
    int named_after[MOST_WEEKS];
    int named;
    int repeated;
};

static void note_finding(const struct cluster *cluster, const struct fault *fault,
                         struct findings *findings)
{
    int alarms = cluster->alarms[fault->node];

    ck_assert_msg(alarms > 0 || __builtin_popcountll(cluster->struck_owners[fault->node]) < 3,
                  "a node that %s was not named", fault->title);
    if (alarms > 0)
        findings->named_after[findings->named++] = cluster->named_after[fault->node];
    findings->repeated += alarms > 1;
}

START_TEST(weeks_name_each_broken_node_and_no_other)
{
    int weeks = test_is_thorough() ? MOST_WEEKS : 1;
    struct findings findings[ROWS(faults)] = {0};
    int jobs = 0;

    for (int week = 0; week < weeks; week++) {
        struct cluster cluster;

        begin(&cluster, 1 + _i * MOST_WEEKS + week);
        for (int i = 0; i < 400 + _i * 500; i++)
            submit_something(&cluster, i + 1, below(&cluster, WEEK));
        schedule(&cluster);
        cluster.is_week = true;
        play(&cluster, LIVE);
        for (int i = 0; i < ROWS(faults); i++)
            note_finding(&cluster, &faults[i], &findings[i]);
        jobs += cluster.count;
    }
    printf("%d weeks of about %d jobs\n", weeks, jobs / weeks);
    for (int i = 0; i < ROWS(faults); i++) {
        struct findings *found = &findings[i];

        qsort(found->named_after, (size_t)found->named, sizeof(int), compare_numbers);
        printf("  %s: %d named, %d of them again, after a median of %d failures\n", faults[i].title,
               found->named, found->repeated, found->named_after[found->named / 2]);
    }
    fflush(stdout);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("node_suspect");
    TCase *tests = sandbox_add_case(suite, "stories");

    tcase_add_loop_test(tests, a_story_has_the_same_verdict_in_any_order, 0, ROWS(stories));
    tcase_add_test(tests, the_message_gives_evidence_cause_example_and_next_step);
    tcase_add_test(tests, the_message_names_no_commonest_cause_where_all_differ);
    tcase_add_test(tests, a_local_fault_leads_its_message_and_has_its_own_next_step);
    tcase_add_test(tests, three_owners_are_not_enough_on_a_node_that_completes_jobs);
    tcase_add_test(tests, an_owner_who_fails_elsewhere_too_is_not_among_the_three);
    tcase_add_test(tests, software_that_a_script_then_finds_on_the_node_is_not_missing);
    tcase_add_test(tests, the_message_counts_each_owners_work_elsewhere_once);
    tcase_add_test(tests, two_nodes_that_break_together_are_both_named);
    tcase_add_loop_test(tests, no_node_of_a_small_cluster_is_named_when_all_fail, 0, 3);
    tcase_add_loop_test(tests, several_bad_nodes_are_no_outage_but_all_nodes_are, 0, 2);
    tests = sandbox_add_case(suite, "weeks");
    tcase_add_loop_test(tests, weeks_name_each_broken_node_and_no_other, 0, 3);
    return suite;
}
