#include "support/fake_cluster.h"

#include <stdlib.h>

#include "support/fake_job.h"
#include "support/rules.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include "support/writer.h"

enum {
    LIVE_JOBS = 24,
    MAX_RUNS = 3,
    JOBS_PER_FOLDER = 200,
    RUN_SPACING_SECONDS = 3600,
};

enum stage {
    STAGE_PENDING,
    STAGE_RUNNING,
    STAGE_STILL_RUNNING,
    STAGE_COMPLETING,
    STAGE_ENDED,
    STAGE_STILL_ENDED,
    STAGE_OVER,
};

static const struct fate {
    const char *state;
    const char *event; /* NULL if it is no failure */
} fates[] = {
    {"COMPLETED", NULL},        {"COMPLETED", NULL},        {"FAILED", "failed"},
    {"CANCELLED", "cancelled"}, {"TIMEOUT", "timeout"},     {"OUT_OF_MEMORY", "out_of_memory"},
    {"NODE_FAIL", "node_fail"}, {"PREEMPTED", "preempted"}, {"BOOT_FAIL", "boot_fail"},
    {"DEADLINE", "deadline"},
};

struct run {
    const struct fate *fate;
    int exit_code;
    bool begun;          /* the first bytes of its end are on disk */
    bool owed;           /* all of them are, and it is a failure */
    const char *told_as; /* the event's id */
};

struct job {
    int id;
    const char *path;
    enum habit habit;
    bool is_page; /* it writes HTML */
    struct run runs[MAX_RUNS];
    int restarts;
    enum stage stage; /* of the next snapshot */
    const char *rest; /* of a torn write */
};

struct fake_cluster {
    unsigned seed;
    struct job **jobs; /* by id - 1 */
    struct job *live[LIVE_JOBS];
    struct cluster_counts counts;
};

static int pick(struct fake_cluster *cluster, int choices)
{
    return rand_r(&cluster->seed) % choices;
}

static void start_run(struct fake_cluster *cluster, struct job *job)
{
    job->stage = STAGE_PENDING;
    job->runs[job->restarts].fate = &fates[pick(cluster, ROWS(fates))];
    job->runs[job->restarts].exit_code = 1 + pick(cluster, 255);
}

static struct job *submit(struct fake_cluster *cluster)
{
    struct job *job = sandbox_keep(calloc(1, sizeof(*job)));
    struct job **jobs = reallocarray(cluster->jobs, (size_t)cluster->counts.jobs + 1, sizeof(job));

    ck_assert_ptr_nonnull(jobs);
    cluster->jobs = jobs;
    jobs[cluster->counts.jobs] = job;
    job->id = ++cluster->counts.jobs;
    job->habit = (enum habit)pick(cluster, HABIT_COUNT);
    job->is_page = pick(cluster, 4) == 0;
    job->path = pick(cluster, 2)
                    ? sandbox_format("captures/%d.txt", job->id)
                    : sandbox_format("captures/%d/%d.txt", job->id / JOBS_PER_FOLDER, job->id);
    start_run(cluster, job);
    return job;
}

static const char *snapshot(const struct job *job)
{
    static const char *const live_states[] = {"PENDING", "RUNNING", "RUNNING", "COMPLETING"};
    const struct run *run = &job->runs[job->restarts];
    bool ended = job->stage >= STAGE_ENDED;
    time_t submitted = FAKE_JOB_SUBMITTED + job->restarts * RUN_SPACING_SECONDS;

    return fake_job_snapshot(FAKE_JOB(
        job->id, .state = ended ? run->fate->state : live_states[job->stage],
        .exit_code = ended && run->fate->event ? run->exit_code : 0, .restarts = job->restarts,
        .user = sandbox_format("owner%d", job->id % 12), .submitted = submitted, .max_ram = "1G",
        .captured = submitted + 200 * (time_t)job->stage));
}

static void note_written(struct fake_cluster *cluster, struct job *job)
{
    struct run *run = &job->runs[job->restarts];

    if (job->stage == STAGE_ENDED && run->fate->event) {
        run->owed = true;
        cluster->counts.failures++;
        cluster->counts.untold += !run->told_as;
    }
    job->rest = NULL;
    job->stage++;
}

static void finish_write(struct fake_cluster *cluster, struct job *job)
{
    sandbox_append(job->path, job->rest);
    note_written(cluster, job);
}

static void begin_write(struct fake_cluster *cluster, struct job *job)
{
    const char *text =
        job->is_page ? sandbox_format("<pre>%s</pre>\n", snapshot(job)) : snapshot(job);

    cluster->counts.snapshots++;
    job->runs[job->restarts].begun |= job->stage == STAGE_ENDED;
    /* A pause halfway through a write in place leaves a record that no Slurm printed. */
    if (job->habit != HABIT_IN_PLACE && pick(cluster, 4) == 0) {
        int cut = pick(cluster, (int)strlen(text));

        writer_write(job->habit, job->path, sandbox_format("%.*s", cut, text));
        job->rest = text + cut;
        cluster->counts.torn++;
    } else {
        writer_write(job->habit, job->path, text);
        note_written(cluster, job);
    }
}

static void step(struct fake_cluster *cluster, struct job **slot)
{
    struct job *job = *slot;
    const struct run *run = &job->runs[job->restarts];
    /* Nobody can tell of an end that was overwritten before it could be read. */
    bool must_keep = run->owed && !run->told_as && writer_destroys(job->habit);

    if (job->rest) {
        finish_write(cluster, job);
    } else if (job->stage != STAGE_OVER) {
        if (job->stage != STAGE_ENDED && (must_keep || pick(cluster, 2)))
            job->stage++;
        else
            begin_write(cluster, job);
    } else if (!must_keep && job->restarts + 1 < MAX_RUNS && pick(cluster, 4) == 0) {
        job->restarts++;
        cluster->counts.requeues++;
        start_run(cluster, job);
    } else {
        *slot = submit(cluster);
    }
}

static void destroy_cb(void *data)
{
    struct fake_cluster *cluster = data;

    free(cluster->jobs);
}

struct fake_cluster *fake_cluster_create(unsigned seed)
{
    struct fake_cluster *cluster = sandbox_keep(calloc(1, sizeof(*cluster)));

    cluster->seed = seed;
    sandbox_defer(destroy_cb, cluster);
    for (int i = 0; i < LIVE_JOBS; i++)
        cluster->live[i] = submit(cluster);
    return cluster;
}

void fake_cluster_fail_one(struct fake_cluster *cluster)
{
    for (int before = cluster->counts.failures; cluster->counts.failures == before;)
        step(cluster, &cluster->live[pick(cluster, LIVE_JOBS)]);
}

void fake_cluster_flush(struct fake_cluster *cluster)
{
    for (int i = 0; i < LIVE_JOBS; i++)
        if (cluster->live[i]->rest)
            finish_write(cluster, cluster->live[i]);
}

void fake_cluster_hear(struct fake_cluster *cluster, const json_t *event)
{
    long id = strtol(rules_string(event, "job_id"), NULL, 10);
    json_int_t restarts = json_integer_value(json_object_get(event, "restarts"));
    bool exists = id >= 1 && id <= cluster->counts.jobs && restarts >= 0 && restarts < MAX_RUNS;
    struct run *run = exists ? &cluster->jobs[id - 1]->runs[restarts] : NULL;

    if (!run || !run->begun || !run->fate->event ||
        !rules_string_is(event, "event", run->fate->event) ||
        json_integer_value(json_object_get(event, "exit_code")) != run->exit_code) {
        ck_abort_msg("invented: %s", json_dumps(event, 0));
    } else if (run->told_as) {
        ck_assert_msg(rules_string_is(event, "id", run->told_as), "told under a second id: %s",
                      json_dumps(event, 0));
    } else {
        run->told_as = sandbox_format("%s", rules_string(event, "id"));
        cluster->counts.untold -= run->owed;
    }
}

struct cluster_counts fake_cluster_counts(const struct fake_cluster *cluster)
{
    return cluster->counts;
}

const char *fake_cluster_first_untold(const struct fake_cluster *cluster)
{
    for (int i = 0; i < cluster->counts.jobs; i++) {
        const struct job *job = cluster->jobs[i];

        for (int restarts = 0; restarts <= job->restarts; restarts++)
            if (job->runs[restarts].owed && !job->runs[restarts].told_as)
                return sandbox_format("run %d in %s (habit %d)", restarts, job->path, job->habit);
    }
    return "none";
}
