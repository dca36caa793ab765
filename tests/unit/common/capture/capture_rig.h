/* capture_rig.h - takes capture text through the real stream and tracker, and keeps what comes out.
 */
#pragma once

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/capture/stream.h"
#include "daemon/jobs/memory_store.h"
#include "daemon/jobs/tracker.h"
#include "daemon/message/event_json.h"
#include "support/sandbox.h"
#include "support/test_main.h"

/* Check tells its parent of every assertion that passes, which is too slow for inner loops. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg(__VA_ARGS__);                                                             \
    } while (0)

enum {
    RIG_MAX_JOBS = 64
};

struct rig {
    struct stream *stream;

    struct tracker tracker;
    struct job jobs[RIG_MAX_JOBS];
    struct seen_job *last[RIG_MAX_JOBS]; /* each job as last seen */
    size_t job_count;

    struct event_list events;
    struct seen_jobs snapshots;
    size_t repeats;
    size_t problems;
    int64_t problem_line;
};

static inline void rig_raise_cb(void *context, const struct event *event)
{
    event_list_add(&((struct rig *)context)->events, event);
}

static inline void rig_snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct rig *rig = context;
    struct seen_job seen = {rig->tracker.cluster, .snapshot = *snapshot};
    size_t i = 0;

    while (i < rig->job_count && strcmp(rig->last[i]->snapshot.job_id, snapshot->job_id) != 0)
        i++;
    if (i == rig->job_count) {
        REQUIRE(i < RIG_MAX_JOBS, "too many jobs");
        rig->jobs[rig->job_count++] = job_blank();
    }
    rig->repeats += repeated;
    seen_jobs_add(&rig->snapshots, &seen);
    if (tracker_observe(&rig->tracker, &rig->jobs[i], snapshot, repeated).current || !rig->last[i])
        rig->last[i] = rig->snapshots.items[rig->snapshots.count - 1];
}

static inline void rig_node_change_cb(void *context, const struct node_change *change)
{
    tracker_observe_node(&((struct rig *)context)->tracker, change);
}

static inline void rig_problem_cb(void *context, int64_t line, const char *cause)
{
    struct rig *rig = context;

    (void)cause;
    rig->problems++;
    rig->problem_line = line;
}

static inline void rig_begin(struct rig *rig, struct position start)
{
    stream_begin(rig->stream,
                 (struct parser_sink){rig_snapshot_cb, rig_problem_cb, rig, rig_node_change_cb},
                 start);
}

static inline struct rig *rig_create(void)
{
    static const struct thresholds defaults = {.memory_percent = 90,
                                               .time_percent = 90,
                                               .idle_after_ms = 30 * MINUTE_MS,
                                               .hung_after_ms = 5 * MINUTE_MS,
                                               .node_owners = 3,
                                               .node_runtime_ms = 5 * MINUTE * SECOND_MS,
                                               .node_window_ms = 30 * MINUTE * SECOND_MS};
    struct rig *rig = xcalloc(1, sizeof(*rig));

    rig->stream = stream_create();

    rig->tracker = (struct tracker){.store = memory_store_create(),
                                    .thresholds = &defaults,
                                    .cluster = "default",
                                    .raise = rig_raise_cb,
                                    .raise_context = rig};
    rig_begin(rig, STREAM_START);
    return rig;
}

static inline void rig_destroy(void *object)
{
    struct rig *rig = object;

    stream_destroy(rig->stream);
    memory_store_destroy(&rig->tracker.store);
    event_list_free(&rig->events);
    seen_jobs_free(&rig->snapshots);
    free(rig);
}

/* Reads a whole file, as `replay` does. */
static inline struct rig *rig_read(struct rig *rig, struct span bytes)
{
    rig_begin(rig, STREAM_START);
    stream_write(rig->stream, bytes, ENDING_SETTLED);
    return rig;
}

/* A rig that has read `text`, and that the sandbox owns. */
static inline struct rig *rig_of(const char *text)
{
    struct rig *rig = rig_create();

    sandbox_defer(rig_destroy, rig);
    return rig_read(rig, span_of(text));
}

/* "7:started 7:failed", in the order raised. The sandbox owns it. */
static inline const char *rig_kinds(const struct rig *rig, int64_t kinds)
{
    struct buffer list = {0};

    for (size_t i = 0; i < rig->events.count; i++) {
        const struct event *event = rig->events.items[i];

        if (!event_kind_in(event->kind, kinds))
            continue;
        buffer_printf_item(&list, " ", "%s:%s",
                           event->subject ? event->subject : event->snapshot.job_id,
                           event_kinds[event->kind].name);
    }
    return sandbox_keep(buffer_take(&list));
}

/* The event objects, one a line. The caller frees it. */
static inline char *rig_json(const struct rig *rig)
{
    struct buffer lines = {0};

    for (size_t i = 0; i < rig->events.count; i++) {
        json_t *object = event_to_json(rig->events.items[i], false);
        char *line = json_dumps(object, JSON_COMPACT);

        buffer_printf(&lines, "%s\n", line);
        free(line);
        json_decref(object);
    }
    return buffer_take(&lines);
}

/* A member as text, or "-" if it is unknown. The caller frees it. */
static inline char *snapshot_member(const struct snapshot *snapshot, const struct field *field)
{
    const void *member = field_in(field, snapshot);

    if (field->type == FIELD_TEXT)
        return xstrdup(*(const char *const *)member ? *(const char *const *)member : "-");
    if (*(const int64_t *)member == UNKNOWN)
        return xstrdup("-");
    return xasprintf("%" PRId64, *(const int64_t *)member);
}

/* The same by name. The sandbox owns it. */
static inline const char *snapshot_named(const struct snapshot *snapshot, const char *name)
{
    size_t i = 0;

    while (strcmp(snapshot_fields.items[i].name, name) != 0)
        REQUIRE(++i < snapshot_fields.count, "no member %s", name);
    return sandbox_keep(snapshot_member(snapshot, &snapshot_fields.items[i]));
}

/* `text` with each `old` replaced. The sandbox owns it. */
static inline const char *replaced(const char *text, const char *old, const char *new)
{
    struct buffer out = {0};

    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        buffer_append(&out, text, (size_t)(found - text));
        buffer_add(&out, new);
    }
    buffer_add(&out, text);
    return sandbox_keep(buffer_take(&out));
}

/* The path of each file under tests/captures, in order; NULL after the last. */
static inline const char *capture_path(int index)
{
    static glob_t found;

    if (!found.gl_pathv && glob(CAPTURES_DIR "/*/*.txt", 0, NULL, &found) != 0)
        abort();
    return found.gl_pathv[index];
}

static inline int capture_count(void)
{
    int count = 0;

    while (capture_path(count))
        count++;
    return count;
}
