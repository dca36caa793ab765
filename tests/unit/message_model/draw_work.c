/* Draws what jobs and nodes do, as a few episodes. A new kind of group needs an episode here. */
#include <inttypes.h>

#include "unit/message_model/story.h"

struct work {
    struct story *story;
    int64_t last_id;
    int id_gap; /* between one job's id and the next, so that lists are not all ranges */
    int last_node;
};

static void add_label(struct story *story, const char *label, struct subject *subject)
{
    struct subject **slot = map_get(&story->subjects, span_of(label), sizeof(*slot));

    *slot = subject;
}

static struct fact *add_fact(struct story *story, struct subject *subject, enum kind kind,
                             int64_t at)
{
    struct fact *fact = story_allocate(story, sizeof(*fact));

    *fact = (struct fact){story->fact_count, subject, kind, .happened_at = at, .at = at};
    story->facts = array_grow(story->facts, story->fact_count, sizeof(fact));
    story->facts[story->fact_count++] = fact;
    if (kind != KIND_WAITING)
        subject->facts[kind] = fact;
    return fact;
}

static const char *next_id(struct work *work)
{
    work->last_id += work->id_gap;
    return story_printf(work->story, "%" PRId64, work->last_id);
}

static struct subject *add_job(struct work *work, int owner)
{
    static const char *const names[] = {"align", "call", "train", "sweep"};
    struct story *story = work->story;
    struct subject *job = story_allocate(story, sizeof(*job));

    job->label = job->id = next_id(work);
    job->name = DRAW_ONE_OF(story, names);
    job->owner = owner;
    job->partition = draw_between(story, 0, PARTITION_COUNT - 1);
    job->node = story_printf(story, "cpu%02d", draw_between(story, 1, 12));
    job->exit_code = draw_between(story, 1, 2);
    job->has_accounting = draw_chance(story, 50);
    add_label(story, job->label, job);
    return job;
}

static void maybe_await(struct story *story, struct subject *job, int percent)
{
    job->is_awaited = draw_chance(story, percent);
    /* A task's comment would stand for its array. */
    job->asks_by_comment = job->is_awaited && !job->array && draw_chance(story, 50);
    if (job->is_awaited && !job->asks_by_comment)
        story_add_command(story, story->start, job->owner, "me notify", job->label, "");
}

static enum kind draw_failure(struct story *story)
{
    static const enum kind kinds[] = {KIND_FAILED,    KIND_FAILED,   KIND_FAILED,
                                      KIND_FAILED,    KIND_TIMEOUT,  KIND_OUT_OF_MEMORY,
                                      KIND_NODE_FAIL, KIND_CANCELLED};

    return DRAW_ONE_OF(story, kinds);
}

static int draw_spread(struct story *story)
{
    static const int spreads[] = {0, 3, 30, 5 * MINUTE, 2 * HOUR};

    return DRAW_ONE_OF(story, spreads);
}

static void add_end(struct story *story, struct subject *job, int64_t at, int failing_percent,
                    int erring_percent)
{
    if (draw_chance(story, failing_percent)) {
        add_fact(story, job, draw_failure(story), at);
        return;
    }
    add_fact(story, job, KIND_COMPLETED, at);
    if (draw_chance(story, erring_percent))
        add_fact(story, job, KIND_WITH_ERRORS, at);
}

static void draw_jobs(struct work *work, int64_t at)
{
    struct story *story = work->story;
    int spread = draw_spread(story);

    for (int count = draw_between(story, 1, draw_chance(story, 25) ? 16 : 5); count > 0; count--) {
        struct subject *job = add_job(work, draw_owner(story));
        int64_t now = at + draw_between(story, 0, spread);

        maybe_await(story, job, 10);
        job->is_short = draw_chance(story, 40);
        if (draw_chance(story, 60)) {
            add_fact(story, job, KIND_STARTED, now);
            if (draw_chance(story, 15))
                add_fact(story, job, KIND_TIME_HIGH, ++now);
            if (draw_chance(story, 15))
                add_fact(story, job, KIND_REQUEUED, ++now);
        }
        add_end(story, job, now + 1 + draw_between(story, 0, spread), 65, 10);
    }
}

/* Each leg waits for the one before. Some are no successors, because they have no script. */
static void draw_legs(struct work *work, int64_t at)
{
    struct story *story = work->story;
    int owner = draw_owner(story);
    int64_t end = at;
    struct subject *before = NULL;

    for (int count = draw_between(story, 2, 4); count > 0; count--) {
        struct subject *leg = add_job(work, owner);

        maybe_await(story, leg, 10);
        leg->has_script = draw_chance(story, 85);
        leg->after = before;
        if (before) {
            leg->name = before->name;
            add_fact(story, leg, KIND_WAITING, at);
            before->is_carried_on = before->has_script && leg->has_script;
            before->is_planned = before->is_carried_on && before->facts[KIND_TIMEOUT];
        }
        end += 2 + draw_spread(story);
        if (draw_chance(story, 60))
            add_fact(story, leg, KIND_TIMEOUT, end);
        else
            add_end(story, leg, end, 30, 10);
        before = leg;
    }
}

static void draw_session(struct work *work, int64_t at)
{
    struct story *story = work->story;
    struct subject *session = add_job(work, draw_owner(story));

    maybe_await(story, session, 10);
    session->is_session = true;
    session->is_planned = draw_chance(story, 70);
    add_fact(story, session, KIND_STARTED, at);
    add_fact(story, session, KIND_TIME_HIGH, at + 1);
    add_fact(story, session, session->is_planned ? KIND_TIMEOUT : KIND_COMPLETED,
             at + 2 + draw_spread(story));
}

/* How an array's tasks fare. */
struct array_plan {
    int owner;
    int size;
    int64_t at;
    int spread;
    int failing_percent;
    int64_t cancelled_at; /* or NEVER */
    int erring_percent;   /* of those that exit with 0 */
    int unseen;           /* tasks beyond `size` */
    bool may_retry;

    /* For an array that is doomed, or looks much like one. */
    int wave;          /* how many start together; 0 leaves it to chance */
    int alike_percent; /* of the tasks, which end as `alike` says */
    enum kind alike;
    int pause;          /* before the wave after the first six tasks */
    bool is_scattered;  /* over several nodes */
    bool has_long_task; /* the first one runs long, on another node, and completes */
};

/* The last task, and any that are cancelled with it while they wait, keep the array's id. */
static struct subject *add_task(struct work *work, struct subject *array, int first, int count)
{
    struct story *story = work->story;
    struct subject *task = story_allocate(story, sizeof(*task));

    *task = (struct subject){.name = array->name,
                             .owner = array->owner,
                             .partition = array->partition,
                             .node = array->node,
                             .array = array,
                             .first_task = first,
                             .task_count = count};
    task->id = first + count == array->seen_count ? array->id : next_id(work);
    task->exit_code = draw_between(story, 1, 2);
    for (int number = first; number < first + count; number++) {
        task->label = story_printf(story, "%s_%d", array->id, number);
        array->tasks[number] = task;
        add_label(story, task->label, task);
    }
    if (count > 1)
        task->label = story_printf(story, "%s_[%d-%d]", array->id, first, first + count - 1);
    return task;
}

static void add_end_alike(struct story *story, struct subject *task, enum kind kind, int64_t at)
{
    task->exit_code = 1;
    if (kind == KIND_WITH_ERRORS)
        add_fact(story, task, KIND_COMPLETED, at);
    add_fact(story, task, kind, at);
}

/* Returns when it ends for good. */
static int64_t run_task(struct story *story, const struct array_plan *plan, struct subject *task,
                        int64_t start)
{
    int64_t end = start + 1 + draw_between(story, 0, plan->spread);
    bool is_long = plan->has_long_task && task->first_task == 0;

    add_fact(story, task, KIND_STARTED, start);
    maybe_await(story, task, 2);
    if (plan->is_scattered)
        task->node = story_printf(story, "cpu%02d", draw_between(story, 1, 12));
    if (is_long) {
        task->node = "cpu13";
        end += plan->pause + HOUR;
    }
    if (end >= plan->cancelled_at)
        return add_fact(story, task, KIND_CANCELLED, plan->cancelled_at)->at;
    if (is_long)
        add_fact(story, task, KIND_COMPLETED, end);
    else if (plan->alike_percent > 0 && draw_chance(story, plan->alike_percent))
        add_end_alike(story, task, plan->alike, end);
    else
        add_end(story, task, end, plan->failing_percent, plan->erring_percent);
    return end;
}

/* A task that has failed is requeued and completes, while the array still runs. */
static void retry_tasks(struct story *story, struct subject *array, int64_t end)
{
    for (int number = 0; number < array->task_count; number++) {
        struct subject *task = array->tasks[number];
        const struct fact *failure = task->facts[KIND_FAILED];

        if (!failure || failure->at + 2 > end || !draw_chance(story, 40))
            continue;
        add_fact(story, task, KIND_REQUEUED, failure->at + 1);
        add_fact(story, task, KIND_COMPLETED, end);
    }
}

/* Tasks start in waves, and the array's own record lists those that still wait. */
static struct subject *add_array(struct work *work, const struct array_plan *plan)
{
    struct story *story = work->story;
    struct subject *array = add_job(work, plan->owner);
    int wave = plan->wave ? plan->wave : draw_between(story, (plan->size + 3) / 4, plan->size);
    int64_t start = plan->at;
    int64_t end = 0;

    array->seen_count = plan->size;
    array->task_count = plan->size + plan->unseen;
    array->tasks = story_allocate(story, (size_t)array->task_count * sizeof(*array->tasks));
    for (int number = array->seen_count; number < array->task_count; number++)
        add_task(work, array, number, 1);
    maybe_await(story, array, 10);
    add_fact(story, array, KIND_WAITING, start++);
    for (int first = 0; first < plan->size; first += wave) {
        if (start >= plan->cancelled_at) {
            end = start;
            add_fact(story, add_task(work, array, first, plan->size - first), KIND_CANCELLED, end);
            break;
        }
        for (int number = first; number < MIN(first + wave, plan->size); number++) {
            int64_t task_end = run_task(story, plan, add_task(work, array, number, 1), start);

            end = MAX(end, task_end);
        }
        if (first + wave < plan->size)
            add_fact(story, array, KIND_WAITING, start)->first_waiting = first + wave;
        start += 1 + draw_between(story, 0, plan->spread);
        if (first + wave == 6)
            start += plan->pause;
        start = MIN(start, plan->cancelled_at);
    }
    if (plan->may_retry)
        retry_tasks(story, array, end);
    /* The daemon looks at an array a second after its last change, and waits for unseen tasks. */
    add_fact(story, array, KIND_ARRAY_FINISHED, end + (plan->unseen > 0 ? 20 : 1));
    return array;
}

static struct array_plan draw_array_plan(struct story *story, int64_t at)
{
    static const int percents[] = {0, 20, 50, 90, 100};
    struct array_plan plan = {.owner = draw_owner(story), .at = at, .cancelled_at = NEVER};

    plan.size = draw_between(story, 1, 10);
    plan.spread = draw_spread(story);
    plan.failing_percent = DRAW_ONE_OF(story, percents);
    plan.erring_percent = DRAW_ONE_OF(story, percents);
    return plan;
}

static void draw_array(struct work *work, int64_t at)
{
    struct story *story = work->story;
    struct array_plan plan = draw_array_plan(story, at);

    if (draw_chance(story, 1))
        plan.size = draw_between(story, 100, 700);
    if (draw_chance(story, 20))
        plan.cancelled_at = at + 2 + draw_between(story, 0, plan.spread);
    if (draw_chance(story, 20))
        plan.unseen = draw_between(story, 1, 7);
    plan.may_retry = draw_chance(story, 25);
    add_array(work, &plan);
}

/* Some only look doomed: a task completes, the causes differ, or the cluster is to blame. */
static void draw_doomed_array(struct work *work, int64_t at)
{
    static const enum kind kinds[] = {KIND_FAILED,      KIND_FAILED,    KIND_FAILED,
                                      KIND_TIMEOUT,     KIND_NODE_FAIL, KIND_OUT_OF_MEMORY,
                                      KIND_WITH_ERRORS, KIND_CANCELLED};
    static const int percents[] = {100, 100, 100, 85, 60};
    static const int waves[] = {1, 2, 3, 6};
    static const int spreads[] = {0, 3, 30, 5 * MINUTE, 20 * MINUTE};
    static const int pauses[] = {0, 20 * MINUTE, 20 * MINUTE, 3 * HOUR};
    struct story *story = work->story;
    struct array_plan plan = draw_array_plan(story, at);

    plan.size = draw_between(story, 10, 22);
    plan.wave = DRAW_ONE_OF(story, waves);
    plan.spread = DRAW_ONE_OF(story, spreads);
    plan.pause = DRAW_ONE_OF(story, pauses);
    plan.alike = DRAW_ONE_OF(story, kinds);
    plan.alike_percent = DRAW_ONE_OF(story, percents);
    plan.is_scattered = draw_chance(story, 50);
    plan.has_long_task = draw_chance(story, 20);
    plan.may_retry = draw_chance(story, 10);
    plan.unseen = draw_chance(story, 5);
    if (draw_chance(story, 40))
        plan.cancelled_at = at + 2 + draw_between(story, 0, 6 * plan.spread + plan.pause);
    add_array(work, &plan);
}

/* An admin cancels many owners' arrays at once. */
static void draw_cancelled_arrays(struct work *work, int64_t at)
{
    for (int owner = draw_between(work->story, 2, OWNER_COUNT - 1); owner >= 0; owner--)
        add_array(work, &(struct array_plan){owner, .size = 3, .at = at, .spread = HOUR,
                                             .cancelled_at = at + 30});
}

enum {
    MAX_CHAIN = 24
};

struct chain {
    struct subject *jobs[MAX_CHAIN];
    int64_t ended_at[MAX_CHAIN]; /* NEVER for one that is left waiting */
    bool kills_dependants;       /* Slurm's kill_invalid_depend */
    int64_t cleared_at;          /* when the owner cancels all that waits, or NEVER */
    int most_delay;              /* until a snapshot is read, which upsets their order */
};

static void add_late_fact(struct story *story, const struct chain *chain, struct subject *job,
                          enum kind kind, int64_t at)
{
    add_fact(story, job, kind, at)->at += draw_between(story, 0, chain->most_delay);
}

static void doom(struct story *story, struct chain *chain, int index, int64_t parent_ended_at)
{
    struct subject *job = chain->jobs[index];

    job->is_doomed = true;
    if (chain->kills_dependants) {
        chain->ended_at[index] = parent_ended_at + draw_between(story, 0, 2);
    } else {
        if (parent_ended_at < chain->cleared_at)
            add_late_fact(story, chain, job, KIND_STUCK,
                          parent_ended_at + draw_between(story, 0, 2));
        chain->ended_at[index] = chain->cleared_at;
    }
    if (chain->ended_at[index] != NEVER)
        add_late_fact(story, chain, job, KIND_CANCELLED, chain->ended_at[index]);
}

static void add_chain_root(struct work *work, struct chain *chain, int64_t at)
{
    struct story *story = work->story;

    if (draw_chance(story, 20)) {
        struct array_plan plan = draw_array_plan(story, at);

        plan.failing_percent = 100;
        chain->jobs[0] = add_array(work, &plan);
        chain->ended_at[0] = chain->jobs[0]->facts[KIND_ARRAY_FINISHED]->at - 1;
    } else {
        chain->jobs[0] = add_job(work, draw_owner(story));
        chain->ended_at[0] = at;
        add_late_fact(story, chain, chain->jobs[0], draw_failure(story), at);
    }
}

/* A failure, and a tree of jobs that wait for it. One may be cancelled by hand beforehand. */
static void draw_chain(struct work *work, int64_t at)
{
    static const int delays[] = {0, 0, 2, 20};
    struct story *story = work->story;
    struct chain chain = {.kills_dependants = draw_chance(story, 50), .cleared_at = NEVER};
    int length = draw_between(story, 2, draw_chance(story, 10) ? MAX_CHAIN : 5);
    int by_hand = draw_chance(story, 25) ? draw_between(story, 1, length - 1) : 0;
    int64_t failing_at = at + (by_hand ? 30 + draw_spread(story) : 2);

    chain.most_delay = DRAW_ONE_OF(story, delays);
    add_chain_root(work, &chain, failing_at);
    if (draw_chance(story, 60))
        chain.cleared_at = chain.ended_at[0] + 3 + chain.most_delay + draw_spread(story);
    for (int i = 1; i < length; i++) {
        int parent = draw_chance(story, 60) ? i - 1 : draw_between(story, 0, i - 1);
        int owner = draw_chance(story, 85) ? chain.jobs[parent]->owner : draw_owner(story);
        struct subject *job = chain.jobs[i] = add_job(work, owner);

        job->parent = chain.jobs[parent];
        maybe_await(story, job, 10);
        if (draw_chance(story, 90))
            add_fact(story, job, KIND_WAITING, at);
        if (i == by_hand) {
            chain.ended_at[i] = at + 1;
            add_late_fact(story, &chain, job, KIND_CANCELLED, at + 1);
        } else {
            doom(story, &chain, i, chain.ended_at[parent]);
        }
    }
}

static void draw_pipelines(struct work *work, int64_t at)
{
    for (int count = draw_between(work->story, 2, 6); count > 0; count--)
        draw_chain(work, at);
}

static struct subject *add_node(struct work *work)
{
    struct subject *node = story_allocate(work->story, sizeof(*node));

    work->last_node += work->id_gap;
    node->label = node->node = story_printf(work->story, "gpu%02d", work->last_node);
    node->owner = node->partition = NOBODY;
    add_label(work->story, node->label, node);
    return node;
}

static void add_victim(struct work *work, const struct subject *node, int64_t at)
{
    struct story *story = work->story;
    struct subject *job = add_job(work, draw_owner(story));

    job->node = node->label;
    if (draw_chance(story, 50)) {
        add_fact(story, job, KIND_NODE_FAIL, at);
        return;
    }
    job->is_requeued_by_node = true;
    add_fact(story, job, KIND_STARTED, at - 1);
    add_fact(story, job, KIND_REQUEUED, at);
    if (draw_chance(story, 30))
        add_end(story, job, at + 1 + draw_spread(story), 30, 10);
}

static void draw_node_fault(struct work *work, int64_t at)
{
    struct story *story = work->story;
    int count = draw_between(story, 1, draw_chance(story, 15) ? 20 : 3);
    int spread = draw_chance(story, 70) ? 2 : 20;

    if (draw_chance(story, 1))
        count = draw_between(story, 200, 600);
    for (; count > 0; count--) {
        struct subject *node = add_node(work);

        if (draw_chance(story, 20))
            add_fact(story, node, KIND_NODE_DRAINED, at);
        if (draw_chance(story, 80))
            add_fact(story, node, KIND_NODE_DOWN, at + draw_between(story, 0, spread));
        if (draw_chance(story, 20))
            add_fact(story, node, KIND_NODE_BACK, at + 2 * MINUTE);
        for (int jobs = draw_between(story, 0, 2); jobs > 0; jobs--)
            add_victim(work, node, at + 1 + draw_between(story, 0, spread));
    }
}

static void add_failing_jobs(struct work *work, int64_t at, int count)
{
    struct story *story = work->story;
    int exit_codes = draw_chance(story, 30) ? 14 : 2;

    for (; count > 0; count--) {
        struct subject *job = add_job(work, draw_owner(story));

        job->exit_code = draw_between(story, 1, exit_codes);
        add_fact(story, job, draw_chance(story, 90) ? KIND_FAILED : KIND_TIMEOUT, at);
    }
}

static void draw_squall(struct work *work, int64_t at)
{
    add_failing_jobs(work, at,
                     draw_between(work->story, 12, draw_chance(work->story, 10) ? 600 : 50));
}

/* How the jobs of a workflow's run fare. */
struct run_plan {
    int run_seconds; /* each of these two is the most */
    int poll_seconds;
    int failing_percent;
    int retries;
    bool is_seen_late;    /* its jobs are short, and only their ends are read, in any order */
    int64_t cancelled_at; /* by Ctrl-C; or NEVER */
};

static struct subject *add_step_job(struct work *work, struct run *run, int step, int sample)
{
    struct subject *job = add_job(work, run->owner);

    job->run = run;
    job->step = step;
    job->sample = sample;
    job->node = run->folder;
    job->next_of_run = run->jobs;
    maybe_await(work->story, job, 1);
    return run->jobs = job;
}

/* Returns the job's end. */
static const struct fact *run_step_job(struct story *story, const struct run_plan *plan,
                                       struct subject *job, int64_t at)
{
    int64_t end = MIN(at + 2 + draw_between(story, 0, plan->run_seconds), plan->cancelled_at);
    size_t first_end = story->fact_count + !plan->is_seen_late;

    job->submitted_at = at;
    job->is_seen_live = !plan->is_seen_late;
    if (!plan->is_seen_late)
        add_fact(story, job, draw_chance(story, 50) ? KIND_WAITING : KIND_STARTED, at);
    if (end == plan->cancelled_at)
        add_fact(story, job, KIND_CANCELLED, end);
    else
        add_end(story, job, end, plan->failing_percent, 2);

    int delay = plan->is_seen_late ? draw_between(story, 0, 20) : 0;

    for (size_t i = first_end; i < story->fact_count; i++)
        story->facts[i]->at += delay;
    return story->facts[first_end];
}

/* Runs one step for one sample, with its retries. Returns when it completes, or NEVER. */
static int64_t run_step(struct work *work, const struct run_plan *plan, struct run *run, int step,
                        int sample, int64_t at)
{
    struct subject *before = NULL;

    for (int attempt = 0; attempt <= plan->retries; attempt++) {
        at += draw_between(work->story, 0, plan->poll_seconds);
        if (at >= plan->cancelled_at)
            break;

        struct subject *job = add_step_job(work, run, step, sample);
        const struct fact *end = run_step_job(work->story, plan, job, at);

        if (before)
            before->retry = job;
        before = job;
        at = end->happened_at;
        if (end->kind == KIND_COMPLETED)
            return at;
    }
    return NEVER;
}

/* Each sample goes through the steps in turn, until one fails for good. */
static void draw_workflow(struct work *work, int64_t at)
{
    static const int lengths[] = {10, 5 * MINUTE, 5 * MINUTE, 40 * MINUTE, 2 * HOUR};
    static const int percents[] = {10, 30, 30, 60, 100};
    struct story *story = work->story;
    struct run *run = story_allocate(story, sizeof(*run));
    struct run_plan plan = {DRAW_ONE_OF(story, lengths), .cancelled_at = NEVER};
    int samples = draw_chance(story, 1) ? draw_between(story, 100, 400) : draw_between(story, 1, 6);
    int steps = draw_between(story, 1, STEP_COUNT);

    run->folder = story_printf(story, "flow%" PRId64, work->last_id);
    run->owner = draw_owner(story);
    run->launcher = draw_between(story, 0, LAUNCHER_COUNT - 1);
    run->next = story->runs;
    story->runs = run;
    plan.poll_seconds = draw_chance(story, 70) ? 3 * MINUTE : 5;
    plan.failing_percent = DRAW_ONE_OF(story, percents);
    plan.retries = draw_between(story, 0, 3);
    plan.is_seen_late = plan.run_seconds == lengths[0] && draw_chance(story, 50);
    if (draw_chance(story, 10))
        plan.cancelled_at = at + 5 + draw_between(story, 0, 2 * plan.run_seconds);
    work->last_id++;
    for (int sample = 0; sample < samples; sample++) {
        int64_t now = at;

        for (int step = 0; step < steps && now != NEVER; step++)
            now = run_step(work, &plan, run, step, sample, now);
    }
}

void draw_work(struct story *story)
{
    static const struct {
        void (*draw)(struct work *work, int64_t at);
        int percent; /* the chance of each further one */
    } episodes[] = {
        {draw_jobs, 50},  {draw_array, 55},     {draw_cancelled_arrays, 4},
        {draw_chain, 50}, {draw_pipelines, 10}, {draw_node_fault, 30},
        {draw_squall, 6}, {draw_legs, 40},      {draw_session, 20},
    };
    struct work work = {story, .last_id = 100, .id_gap = draw_between(story, 1, 2)};

    draw_jobs(&work, draw_moment(story));
    for (size_t i = 0; i < ARRAY_SIZE(episodes); i++)
        while (draw_chance(story, episodes[i].percent))
            episodes[i].draw(&work, draw_moment(story));
    while (draw_chance(story, 33))
        draw_doomed_array(&work, draw_moment(story));
    while (draw_chance(story, 50))
        draw_workflow(&work, draw_moment(story));
    if (story->has_storm) {
        /* A federation's long ids fill a message with fewer jobs. */
        work.last_id = 4000000000;
        work.id_gap = 2;
        add_failing_jobs(&work, draw_moment(story), 2200);
    }
}
