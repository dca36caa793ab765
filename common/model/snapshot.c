#include "common/model/snapshot.h"

#include <fnmatch.h>

#include "common/base/hash.h"

static const struct slurm_state states[] = {
    {.name = "RUNNING", .class = STATE_RUNNING},
    {.name = "PENDING", .class = STATE_WAITING},
    {.name = "SUSPENDED", .class = STATE_SUSPENDED},
    {"COMPLETED", STATE_ENDED, EVENT_COMPLETED},
    {"FAILED", STATE_ENDED, EVENT_FAILED},
    {"CANCELLED", STATE_ENDED, EVENT_CANCELLED},
    {"TIMEOUT", STATE_ENDED, EVENT_TIMEOUT},
    {"OUT_OF_MEMORY", STATE_ENDED, EVENT_OUT_OF_MEMORY},
    {"NODE_FAIL", STATE_ENDED, EVENT_NODE_FAIL},
    {"PREEMPTED", STATE_ENDED, EVENT_PREEMPTED},
    {"BOOT_FAIL", STATE_ENDED, EVENT_BOOT_FAIL},
    {"DEADLINE", STATE_ENDED, EVENT_DEADLINE},
    {.name = "REQUEUE_HOLD", .class = STATE_HELD_FLAG},
    {.name = "RESV_DEL_HOLD", .class = STATE_HELD_FLAG},
    {.name = "SPECIAL_EXIT", .class = STATE_HELD_FLAG},
    {.name = "COMPLETING", .class = STATE_FLAG},
    {.name = "CONFIGURING", .class = STATE_FLAG},
    {.name = "EXPEDITING", .class = STATE_FLAG},
    {.name = "REQUEUED", .class = STATE_FLAG},
    {.name = "REQUEUED_CRON", .class = STATE_FLAG},
    {.name = "REQUEUE_FED", .class = STATE_FLAG},
    {.name = "RESIZING", .class = STATE_FLAG},
    {.name = "REVOKED", .class = STATE_FLAG},
    {.name = "SIGNALING", .class = STATE_FLAG},
    {.name = "STAGE_OUT", .class = STATE_FLAG},
    {.name = "STOPPED", .class = STATE_FLAG},
};

const struct slurm_state *slurm_state_find(const char *name)
{
    static const struct slurm_state unknown = {.name = "?", .class = STATE_UNKNOWN};

    for (size_t i = 0; name && i < ARRAY_SIZE(states); i++)
        if (strcmp(name, states[i].name) == 0)
            return &states[i];
    return &unknown;
}

bool slurm_state_any_matches(const char *glob)
{
    for (size_t i = 0; i < ARRAY_SIZE(states); i++)
        if (fnmatch(glob, states[i].name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* clang-format off */
#define SAMPLED(member, format) \
    {#member, FIELD_NUMBER, offsetof(struct snapshot, sample.member), sizeof(int64_t), format}
/* clang-format on */
#define DERIVED(type, member, format, ...)                                                         \
    FIELD_SINCE(format, struct snapshot, member, FIELD_##type),
#define READ DERIVED

static const struct field fields[] = {
#include "common/model/fields.def"
    SAMPLED(captured_at, 1),   SAMPLED(run_seconds, 1),     SAMPLED(used_memory, 1),
    SAMPLED(memory_covers, 2), SAMPLED(stalled_seconds, 3),
};

const struct fields snapshot_fields = {"snapshot", fields, ARRAY_SIZE(fields)};

#undef DERIVED
#undef READ
#define DERIVED(type, member, format, ...) {__VA_ARGS__},
#define READ(type, member, format, key, spelling, line, place, reader, ...) {__VA_ARGS__},
#define NOT_SHOWN .json = NULL

const struct field_display snapshot_displays[ARRAY_SIZE(fields)] = {
#include "common/model/fields.def"
};

bool snapshot_is_task_range(const struct snapshot *snapshot)
{
    return snapshot->array_job_id &&
           (!snapshot->array_task_id || strpbrk(snapshot->array_task_id, ",-."));
}

struct label snapshot_label(const struct snapshot *snapshot)
{
    if (snapshot->array_job_id && snapshot->array_task_id) {
        enum {
            LONGEST = 36
        };
        size_t length = strcspn(snapshot->array_task_id, "%");
        int shown = (int)MIN(length, LONGEST);

        if (!snapshot_is_task_range(snapshot))
            return label_printf("%.12s_%.*s", snapshot->array_job_id, shown,
                                snapshot->array_task_id);
        return label_printf("%.12s_[%.*s%s]", snapshot->array_job_id, shown,
                            snapshot->array_task_id, length > LONGEST ? "..." : "");
    }
    if (snapshot->het_job_id && snapshot->het_offset)
        return label_printf("%.12s+%.12s", snapshot->het_job_id, snapshot->het_offset);
    return label_printf("%s", snapshot->job_id);
}

bool snapshot_has_run(const struct snapshot *snapshot)
{
    enum state_class class = slurm_state_find(snapshot->state)->class;

    if (class == STATE_WAITING || class == STATE_HELD_FLAG)
        return false;
    /* Slurm gives a job that never ran a start time all the same, but no nodes. */
    return class != STATE_ENDED || snapshot->nodes || snapshot->sample.run_seconds != 0;
}

int64_t snapshot_wait_seconds(const struct snapshot *snapshot)
{
    int64_t until = snapshot->start_time != UNKNOWN ? snapshot->start_time : snapshot->end_time;

    if (snapshot->submit_time == UNKNOWN || until < snapshot->submit_time)
        return UNKNOWN;
    return until - snapshot->submit_time;
}

int64_t snapshot_unix_submit_time(const struct snapshot *snapshot)
{
    if (snapshot->submit_time == UNKNOWN)
        return UNKNOWN;
    return span_number(span_of(snapshot->submitted_at));
}

int64_t snapshot_queue_seconds(const struct snapshot *snapshot)
{
    int64_t since = MAX(snapshot->eligible_time, snapshot->submit_time);

    if (snapshot->eligible_time == UNKNOWN || snapshot->start_time < since)
        return UNKNOWN;
    return snapshot->start_time - since;
}

bool snapshot_is_held(const struct snapshot *snapshot)
{
    enum state_class class = slurm_state_find(snapshot->state)->class;
    const char *reason = snapshot->reason;

    return class == STATE_HELD_FLAG || (class == STATE_WAITING && reason &&
                                        (strcasestr(reason, "held") || strstr(reason, "JobHold")));
}

static struct span file_name(struct span path)
{
    const char *slash = span_find_last(path, "/");

    return (struct span){slash ? slash + 1 : path.start, path.end};
}

int64_t snapshot_owner_hash(const struct snapshot *snapshot)
{
    return snapshot->user ? hash_text(snapshot->user) & 0xFFFFFF : UNKNOWN;
}

/* Where the directories end that `command` shares with `path`, which may be NULL. */
static const char *end_of_shared_directories(const char *command, const char *path)
{
    size_t shared = 0;

    if (!path)
        return command;
    while (path[shared] && path[shared] == command[shared])
        shared++;
    if (!path[shared] && command[shared] == '/')
        return command + shared;

    const char *slash = memrchr(command, '/', shared);

    return slash ? slash : command;
}

/* True unless the word at `at` reads as the end of a directory's name and more of a path. */
static bool seems_an_argument(const char *at)
{
    return strchr("-/.~", *at) || at[strcspn(at, " /=")] != '/';
}

/* Slurm names a job for its script, so "/NAME" ends the path, unless arguments seem to come before
 * it. `word` is the path's first word that may be its last. NULL if the name does not help. */
static const char *end_by_name(struct span word, const char *name)
{
    if (!name || !*name)
        return NULL;

    bool may_be_directory = !span_find_byte(file_name(word), '.') && strchr(name, '.');

    for (const char *at = word.start; *at; at++) {
        if (*at == '/' && strncmp(at + 1, name, strlen(name)) == 0 &&
            strchr(" ", at[1 + strlen(name)]))
            return at + 1 + strlen(name);
        if (*at == ' ' && (!may_be_directory || seems_an_argument(at + 1)))
            break;
    }
    return NULL;
}

/* Slurm joins the path and the arguments with spaces, and the path may hold some too. A space is
 * taken for the path's only where another field shows that it is. */
struct span snapshot_script(const struct snapshot *snapshot)
{
    const char *const paths[] = {snapshot->work_dir, snapshot->std_out, snapshot->std_err};
    const char *command = snapshot->command;
    struct span word = {command, command};

    if (!command)
        return (struct span){0};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        word.start = MAX(word.start, end_of_shared_directories(command, paths[i]));
    word.end = strchrnul(word.start, ' ');

    const char *end = end_by_name(word, snapshot->name);

    return (struct span){command, end ? end : word.end};
}

struct span snapshot_title(const struct snapshot *snapshot)
{
    struct span title = span_of(snapshot->name);

    if (span_length(span_trim(title)) == 0)
        title = file_name(snapshot_script(snapshot));
    if (span_length(title) == 0 && snapshot->std_out && strcmp(snapshot->std_out, "/dev/null") != 0)
        title = file_name(span_of(snapshot->std_out));
    return title.start ? title : span_of("");
}

struct memory_request snapshot_memory_request(const struct snapshot *snapshot)
{
    int64_t nodes = MAX(snapshot->node_count, 1);
    int64_t bytes = UNKNOWN;

    if (snapshot->memory_per_node > 0)
        bytes = snapshot->memory_per_node;
    else if (snapshot->memory_bytes > 0)
        bytes = snapshot->memory_bytes / nodes;
    if (snapshot->memory_per_gpu > 0)
        return (struct memory_request){"--mem-per-gpu", " for each GPU", snapshot->memory_per_gpu,
                                       MAX(snapshot->gpus / nodes, 1), false};
    if (snapshot->memory_per_cpu > 0)
        return (struct memory_request){"--mem-per-cpu", " for each CPU", snapshot->memory_per_cpu,
                                       MAX(snapshot->cpus / nodes, 1), false};
    return (struct memory_request){"--mem", nodes > 1 ? " on each node" : "", bytes, 1,
                                   snapshot->memory_per_node == 0};
}

char *snapshot_default_log(const struct snapshot *job)
{
    if (job->std_out || job->batch != 1 || !job->work_dir)
        return NULL;
    return xasprintf("%s/slurm-%s.out", job->work_dir,
                     job->array_job_id ? snapshot_label(job).text : job->job_id);
}
