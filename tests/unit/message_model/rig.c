#include "unit/message_model/rig.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/json.h"
#include "daemon/control/admin_calls.h"
#include "daemon/control/owner_calls.h"
#include "daemon/deliver/group.h"
#include "daemon/deliver/scheduler.h"
#include "daemon/destination/type.h"
#include "daemon/engine/ingest.h"
#include "daemon/inspect/explain.h"
#include "daemon/settings/load.h"
#include "daemon/store/events.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"
#include "daemon/store/sql.h"
#include "support/sandbox.h"
#include "support/test_main.h"

enum {
    MAX_CYCLES = 50000 /* only a daemon that never comes to rest takes more */
};

struct rig {
    const struct story *story;
    int64_t now_ms;
    int64_t look_ms; /* when the arrays that have changed will have settled, or NEVER */
    size_t facts_read;
    size_t actions_taken;
    struct settings *settings;
    struct settings *command_mutes;
    struct store *store;
    struct scheduler *scheduler;
    struct watch *watch;
    bool is_reconfigured;
};

/* These two replace the C library's, because no story has a power cut, and syncing is slow. */
int fsync(int fd)
{
    (void)fd;
    return 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

static void reload(struct rig *rig)
{
    char *text = story_settings(rig->story, story_edition(rig->story, rig->now_ms / SECOND_MS));
    struct settings_report report = {0};

    sandbox_write("jobherald.ini", text);

    struct settings *settings =
        settings_load("jobherald.ini", SETTINGS_NO_SECRETS, destination_types, &report);

    ck_assert_msg(settings, "%s in\n%s", report.errors.items[0], text);
    scheduler_configure(rig->scheduler, settings);
    settings_destroy(rig->settings);
    rig->settings = settings;
    rig->is_reconfigured = true;
    settings_report_free(&report);
    free(text);
}

static void wake_cb(void *unused)
{
    (void)unused;
}

static struct store *open_state(const char *directory)
{
    struct error err;
    struct store *store = store_open(directory, &err);

    ck_assert_msg(store, "%s", err.text);
    return store;
}

/* Copying an empty state is much quicker than making its tables. */
static void create_state(void)
{
    if (access("empty", F_OK) < 0)
        store_close(open_state("empty"));
    ck_assert_int_eq(mkdir("state", 0700), 0);

    int from = open("empty/" DATABASE_NAME, O_RDONLY | O_CLOEXEC);
    int to = open("state/" DATABASE_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    ck_assert_int_gt(sendfile(to, from, NULL, INT32_MAX), 0);
    close(from);
    close(to);
}

static void start(struct rig *rig)
{
    rig->store = open_state("state");
    rig->scheduler = scheduler_create((struct waker){wake_cb, NULL});
    reload(rig);
    rig->watch = watch_create(rig->settings->watches, rig->now_ms);
}

static void stop(struct rig *rig)
{
    watch_destroy(rig->watch);
    scheduler_destroy(rig->scheduler);
    store_close(rig->store);
    settings_destroy(rig->command_mutes);
    rig->command_mutes = NULL;
}

static bool mutes_ends_for_ever(const struct edition *edition)
{
    unsigned kinds = 0;

    for (int i = 0; i < edition->mute_count; i++)
        if (edition->mutes[i].until == NEVER)
            kinds |= edition->mutes[i].selection.kinds;
    return (kinds & ENDS) == ENDS;
}

static void run_command(struct cycle *cycle, const struct story *story, const struct action *action)
{
    struct call call = {.login = xstrdup(action->login)};
    struct error err;

    ck_assert_msg(request_parse(span_of(action->request), &call.request, &err) == 0, "%s",
                  err.text);
    if (call.request.kind == REQUEST_MUTE)
        admin_mute(cycle, &call);
    else if (call.request.kind == REQUEST_UNMUTE)
        admin_unmute(cycle, &call);
    else if (call.request.kind == REQUEST_ME_NOTIFY)
        owner_await(cycle, &call);
    else
        owner_choose(cycle, &call);
    /* `me notify` refuses to promise what a mute would keep back. */
    if (call.request.kind == REQUEST_ME_NOTIFY && call.status == EXIT_FAILED &&
        mutes_ends_for_ever(story_edition(story, action->at)))
        story_find(story, call.request.operand)->is_awaited = false;
    else
        ck_assert_msg(call.status == EXIT_FINE, "%s: %s", action->request, call.remark.text);
    json_decref(call.request.json);
    buffer_free(&call.output);
    free(call.login);
}

static bool has_happened(const struct fact *fact, enum kind kind)
{
    const struct fact *other = fact->subject->facts[kind];

    return other && other->index <= fact->index;
}

static const char *state_of(enum kind kind)
{
    static const char *const states[KIND_COUNT + 1] = {
        [KIND_STARTED] = "RUNNING",     [KIND_TIME_HIGH] = "RUNNING",
        [KIND_COMPLETED] = "COMPLETED", [KIND_FAILED] = "FAILED",
        [KIND_TIMEOUT] = "TIMEOUT",     [KIND_OUT_OF_MEMORY] = "OUT_OF_MEMORY",
        [KIND_NODE_FAIL] = "NODE_FAIL", [KIND_CANCELLED] = "CANCELLED",
        [KIND_REQUEUED] = "PENDING",    [KIND_STUCK] = "PENDING",
        [KIND_WAITING] = "PENDING",
    };

    return states[kind];
}

static struct label tasks_label(int first, int last)
{
    return first == last ? label_printf("%d", first) : label_printf("%d-%d", first, last);
}

static void show_array(struct snapshot *snapshot, const struct fact *fact, struct label *tasks)
{
    const struct subject *job = fact->subject;

    if (job->array)
        *tasks = tasks_label(job->first_task, job->first_task + job->task_count - 1);
    else if (fact->first_waiting == 0)
        *tasks = tasks_label(0, job->task_count - 1);
    else
        *tasks = tasks_label(fact->first_waiting, job->seen_count - 1);
    snapshot->array_job_id = job->array ? job->array->id : job->id;
    snapshot->array_task_id = tasks->text;
}

/* Slurm marks a dependency as failed only once the parent has ended. */
static void show_dependency(struct snapshot *snapshot, const struct fact *fact, struct label *text)
{
    const struct subject *job = fact->subject;
    const struct fact *parents_cancel = job->parent->facts[KIND_CANCELLED];
    bool is_cleared = job->parent->is_doomed && parents_cancel &&
                      parents_cancel->happened_at == fact->happened_at &&
                      job->parent->facts[KIND_STUCK];
    bool has_failed = job->is_doomed && fact->kind != KIND_WAITING && !is_cleared;

    *text = label_printf("afterok:%s%s(%s)", job->parent->id, job->parent->tasks ? "_*" : "",
                         has_failed ? "failed" : "unfulfilled");
    snapshot->dependency = text->text;
    snapshot->reason = has_failed ? "DependencyNeverSatisfied" : "Dependency";
}

static void show_run(struct snapshot *snapshot, const struct fact *fact)
{
    const struct subject *job = fact->subject;

    snapshot->nodes = job->node;
    snapshot->start_time = snapshot->submit_time;
    if (job->is_short)
        snapshot->start_time = fact->happened_at - 20 * MINUTE;
    snapshot->sample.run_seconds = fact->happened_at - snapshot->start_time;
    /* No task is seen to outlast those that have failed. */
    if (fact->kind == KIND_STARTED && job->array)
        snapshot->sample.run_seconds = 0;
    if (fact->kind == KIND_TIME_HIGH)
        snapshot->limit_seconds = snapshot->sample.run_seconds + 2 * MINUTE;
    if (fact->kind == KIND_TIMEOUT && (job->has_script || job->is_session))
        snapshot->limit_seconds = snapshot->sample.run_seconds;
    if (fact->kind == KIND_FAILED)
        snapshot->exit_code = job->exit_code;
    if (fact->kind == KIND_COMPLETED && job->facts[KIND_WITH_ERRORS]) {
        snapshot->step_exit_code = 1;
        /* After a requeue, the code alone might be the earlier run's. */
        snapshot->failed_step = "0";
    }
    if (fact->kind == KIND_NODE_FAIL && job->has_accounting)
        snapshot->failed_node = job->node;
}

/* The texts that show a job's launcher, run, step and sample. */
static void show_step(struct snapshot *snapshot, const struct subject *job, struct strings *texts)
{
    const struct run *run = job->run;
    const char *step = step_names[job->step];

    snapshot->submit_time = job->submitted_at;
    if (run->launcher == LAUNCHER_NEXTFLOW) {
        snapshot->name = strings_take(texts, xasprintf("nf-%s_(S%d)", step, job->sample));
        snapshot->command = ".command.run";
        snapshot->work_dir = strings_take(texts, xasprintf("/%s/work/3f/%s", run->folder, job->id));
        return;
    }
    snapshot->name =
        strings_take(texts, xasprintf("%s_3f2a9c1e-7b4d-4e8a-9c55-0a1b2c3d4e5f", run->folder));
    snapshot->work_dir = strings_take(texts, xasprintf("/%s", run->folder));
    snapshot->std_out =
        strings_take(texts, xasprintf("/.snakemake/slurm_logs/rule_%s/%s.log", step, job->id));
    if (run->launcher == LAUNCHER_SNAKEMAKE)
        snapshot->comment =
            strings_take(texts, xasprintf("rule_%s_wildcards_S%d", step, job->sample));
}

static void add_snapshot(struct batch *batch, const struct story *story, const struct fact *fact)
{
    const struct subject *job = fact->subject;
    bool is_cancelled_waiting = job->parent || (job->array && !job->facts[KIND_STARTED]);
    struct snapshot snapshot;
    struct label tasks;
    struct label dependency;
    struct strings texts = {0};

    fields_reset(&snapshot_fields, &snapshot);
    snapshot.job_id = job->id;
    snapshot.name = job->name;
    snapshot.user = owner_names[job->owner];
    snapshot.partition = partition_names[job->partition];
    snapshot.state = state_of(fact->kind);
    snapshot.notify = job->asks_by_comment || (job->array && job->array->asks_by_comment);
    snapshot.interactive = job->is_session;
    if (job->has_script)
        snapshot.command = "/home/run.sh";
    if (job->after && fact->kind == KIND_WAITING) {
        dependency = label_printf("afterany:%s(unfulfilled)", job->after->id);
        snapshot.dependency = dependency.text;
    }
    snapshot.restarts = has_happened(fact, KIND_REQUEUED);
    snapshot.exit_code = snapshot.signal = snapshot.quiet = snapshot.cron = 0;
    /* No job fails so early that its node could be suspected. */
    snapshot.submit_time = story->start - HOUR;
    if (job->run)
        show_step(&snapshot, job, &texts);
    snapshot.sample = (struct sample){.captured_at = fact->happened_at, .used_memory = UNKNOWN};
    if (BIT(fact->kind) & ENDS)
        snapshot.end_time = fact->happened_at;
    if (strcmp(snapshot.state, "PENDING") != 0 && !is_cancelled_waiting)
        show_run(&snapshot, fact);
    if (job->array || job->tasks)
        show_array(&snapshot, fact, &tasks);
    if (job->parent)
        show_dependency(&snapshot, fact, &dependency);
    if (fact->kind == KIND_REQUEUED && !job->is_requeued_by_node)
        snapshot.requeue_cause = "REQUEUED";
    else if (fact->kind == KIND_REQUEUED && job->has_accounting)
        snapshot.requeue_cause = "NODE_FAIL";
    batch_add(batch, &snapshot, false);
    strings_free(&texts);
}

static void add_node_change(struct batch *batch, const struct fact *fact)
{
    struct node_change change = {span_of(fact->subject->label), EVENT_NODE_DOWN, fact->happened_at,
                                 .reason = span_of("")};

    if (fact->kind == KIND_NODE_DRAINED)
        change.kind = EVENT_NODE_DRAINED;
    else if (fact->kind == KIND_NODE_BACK)
        change.kind = EVENT_NODE_BACK;
    batch_add_node_change(batch, &change);
}

static int64_t next_fact_ms(const struct rig *rig)
{
    const struct story *story = rig->story;

    return rig->facts_read < story->fact_count ? story->facts[rig->facts_read]->at * SECOND_MS
                                               : NEVER;
}

static int64_t next_action_ms(const struct rig *rig)
{
    const struct story *story = rig->story;

    if (rig->actions_taken == story->action_count)
        return NEVER;
    return story->actions[rig->actions_taken].at * SECOND_MS;
}

/* A fact that has no state follows from the others, and the daemon must find it by itself. */
static void read_facts(struct rig *rig, struct cycle *cycle)
{
    struct batch *batch = rig->watch->pending = batch_create(BATCH_FILE, "capture");

    batch->cursor.modified = cycle->now;
    while (next_fact_ms(rig) <= rig->now_ms) {
        const struct fact *fact = rig->story->facts[rig->facts_read++];

        if (fact->subject->array)
            rig->look_ms = rig->now_ms + SECOND_MS;
        if (BIT(fact->kind) & NODE_CHANGES)
            add_node_change(batch, fact);
        else if (state_of(fact->kind))
            add_snapshot(batch, rig->story, fact);
    }
    ingest_batches(cycle, rig->watch);
    /* The judge takes a fact's time for its event's, so no end waits for a successor's record. */
    sql_run(rig->store, "UPDATE held_events SET due_ms = 0", NULL);
    while (!ingest_held_events(cycle))
        continue;
    batches_free(batch);
    rig->watch->pending = NULL;
}

/* The steps of engine_run_cycle, with the story's actions from `first_action` on. Returns when the
 * scheduler wants the next cycle. */
static int64_t run_cycle(struct rig *rig, size_t first_action)
{
    struct cycle cycle = {.store = rig->store,
                          .settings = rig->settings,
                          .now = rig->now_ms / SECOND_MS,
                          .now_ms = rig->now_ms};
    struct error err;

    store_begin(rig->store);
    scheduler_apply_answers(rig->scheduler, &cycle);
    for (size_t i = first_action; i < rig->actions_taken; i++)
        if (rig->story->actions[i].type == ACTION_COMMAND)
            run_command(&cycle, rig->story, &rig->story->actions[i]);
    if (!rig->command_mutes || first_action < rig->actions_taken) {
        settings_destroy(rig->command_mutes);
        rig->command_mutes = command_mutes_load(rig->store, cycle.now);
    }
    cycle.command_mutes = rig->command_mutes;
    if (rig->is_reconfigured) {
        rig->watch->source =
            sources_register(rig->store, "main", "/captures", "default", "*", 0, cycle.now);
        group_reschedule_quiet(&cycle);
        rig->is_reconfigured = false;
    }
    if (next_fact_ms(rig) <= rig->now_ms)
        read_facts(rig, &cycle);
    ingest_finished_arrays(&cycle, rig->watch);
    if (rig->look_ms <= rig->now_ms)
        rig->look_ms = NEVER;

    int64_t next_ms = scheduler_plan(rig->scheduler, &cycle);

    events_save_counts(rig->store);
    if (store_commit(rig->store, &err) < 0)
        ck_abort_msg("%s", err.text);
    scheduler_end_cycle(rig->scheduler, true);
    /* This drops the lines for the log. */
    cycle_end(&cycle, false);
    return next_ms;
}

static void take_actions(struct rig *rig)
{
    while (next_action_ms(rig) <= rig->now_ms) {
        enum action_type type = rig->story->actions[rig->actions_taken++].type;

        if (type == ACTION_RELOAD) {
            reload(rig);
        } else if (type == ACTION_RESTART) {
            stop(rig);
            start(rig);
        }
    }
}

/* An array's id explains its tasks too. */
static json_t *explain_all(const struct rig *rig)
{
    json_t *explained = json_object();

    MAP_EACH (struct subject *, entry, &rig->story->subjects) {
        const struct subject *subject = *entry;
        json_t *jobs =
            subject->id && !subject->array ? explain_job(rig->store, subject->id, NULL) : NULL;

        for (size_t i = 0; i < json_array_size(jobs); i++) {
            const json_t *events = json_object_get(json_array_get(jobs, i), "events");

            for (size_t j = 0; j < json_array_size(events); j++) {
                json_t *event = json_array_get(events, j);
                struct label key = label_printf("%s %s", text_member(event, "job_id"),
                                                text_member(event, "event"));

                json_object_set_new(explained, key.text,
                                    json_incref(json_object_get(event, "deliveries")));
            }
        }
        json_decref(jobs);
    }
    return explained;
}

struct outcome rig_run(const struct story *story)
{
    struct rig rig = {story, .now_ms = story->start * SECOND_MS, .look_ms = NEVER};
    struct outcome outcome = {0};

    services_start(story, &rig.now_ms, &outcome.letters);
    create_state();
    start(&rig);
    for (int cycles = 0; rig.now_ms != NEVER && cycles < MAX_CYCLES; cycles++) {
        size_t first_action = rig.actions_taken;

        take_actions(&rig);

        int64_t next_ms = run_cycle(&rig, first_action);

        next_ms = MIN(next_ms, MIN(services_next_answer_ms(), rig.look_ms));
        next_ms = MIN(next_ms, MIN(next_fact_ms(&rig), next_action_ms(&rig)));
        rig.now_ms = MAX(rig.now_ms, next_ms);
    }
    outcome.is_at_rest = rig.now_ms == NEVER;
    outcome.faults = counters_get(rig.store, COUNTER_EVENTS, "destination_blocked");
    outcome.explained = explain_all(&rig);
    stop(&rig);
    settings_destroy(rig.settings);
    store_remove("state");
    return outcome;
}

void outcome_free(struct outcome *outcome)
{
    letters_free(&outcome->letters);
    json_decref(outcome->explained);
}
