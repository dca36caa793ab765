/* The queue has two lists: ready batches, and routine ones that can wait. For any one path, every
 * ready batch is older than every routine one. So the routine ones can be put behind the ready ones
 * at any time, and each file's batches stay in order. */
#include "daemon/watch/batch.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <utlist.h>

#include "common/base/clock.h"

enum {
    FULL_COUNT = 2048,
    FULL_BYTES = 1536 * 1024,
    MANY_COUNT = 256,
    MANY_BYTES = 1024 * 1024,
    MANY_NEWS = 512, /* entries that are not routine */
};

struct batch_list {
    struct batch *list;
    size_t count;
    size_t bytes;
};

struct batch_queue {
    _Atomic int64_t alive_ms; /* monotonic; UNKNOWN while the thread rests */
    atomic_bool stopped;

    pthread_mutex_t lock; /* guards the rest, and is never locked during a filesystem call */
    pthread_cond_t room;
    struct batch_list ready;
    struct batch_list routine;
    size_t backlog_left; /* the ready batches from before the reader last caught up */
    bool announced;      /* the loop was woken, and has taken no batch since */
    struct reader_status status;
    struct waker waker;
};

struct batch *batch_create(enum batch_kind kind, const char *path)
{
    struct batch *batch = xcalloc(1, sizeof(*batch));

    *batch = (struct batch){kind, xstrdup(path), .bytes = sizeof(*batch)};
    batch->prev = batch; /* a list of one */
    return batch;
}

static struct batch_entry *add_entry(struct batch *batch)
{
    batch->entries = array_grow(batch->entries, batch->entry_count, sizeof(struct batch_entry));
    batch->bytes += sizeof(struct batch_entry);
    return &batch->entries[batch->entry_count++];
}

void batch_add(struct batch *batch, const struct snapshot *snapshot, bool repeated)
{
    struct batch_entry *entry;

    if (repeated && batch->entry_count > 0) {
        entry = &batch->entries[batch->entry_count - 1];
        batch->bytes -= entry->repeats.changes.capacity;
        repeats_add(&entry->repeats, &snapshot->sample);
        batch->bytes += entry->repeats.changes.capacity;
    } else {
        entry = add_entry(batch);
        entry->snapshot = *snapshot;
        entry->repeats.last = snapshot->sample;
        entry->text = fields_own_text(&snapshot_fields, &entry->snapshot);
        batch->bytes += malloc_usable_size(entry->text);
    }
}

void batch_add_node_change(struct batch *batch, const struct node_change *change)
{
    struct batch_entry *entry = add_entry(batch);
    int node_length = (int)span_length(change->node);

    entry->text = xasprintf("%.*s%.*s", node_length, change->node.start,
                            (int)span_length(change->reason), change->reason.start);
    entry->node_change = xcalloc(1, sizeof(*change));
    *entry->node_change = *change;
    entry->node_change->node = (struct span){entry->text, entry->text + node_length};
    entry->node_change->reason = span_of(entry->text + node_length);
    batch->bytes += sizeof(*change) + malloc_usable_size(entry->text);
}

void batches_free(struct batch *list)
{
    struct batch *batch;
    struct batch *next;

    DL_FOREACH_SAFE (list, batch, next) {
        for (size_t i = 0; i < batch->entry_count; i++) {
            free(batch->entries[i].node_change);
            free(batch->entries[i].text);
            buffer_free(&batch->entries[i].repeats.changes);
        }
        free(batch->entries);
        free(batch->problem);
        free(batch->path);
        free(batch);
    }
}

struct batch_queue *batch_queue_create(struct waker waker)
{
    struct batch_queue *batches = xcalloc(1, sizeof(*batches));

    atomic_init(&batches->alive_ms, UNKNOWN);
    pthread_mutex_init(&batches->lock, NULL);
    pthread_cond_init(&batches->room, NULL);
    batches->waker = waker;
    return batches;
}

void batch_queue_destroy(struct batch_queue *batches)
{
    batches_free(batches->ready.list);
    batches_free(batches->routine.list);
    pthread_cond_destroy(&batches->room);
    pthread_mutex_destroy(&batches->lock);
    free(batches);
}

static void list_add(struct batch_list *list, struct batch *batch)
{
    DL_APPEND(list->list, batch);
    list->count++;
    list->bytes += batch->bytes;
}

static void list_remove(struct batch_list *list, struct batch *batch)
{
    DL_DELETE(list->list, batch);
    list->count--;
    list->bytes -= batch->bytes;
}

static void release_all(struct batch_queue *batches)
{
    DL_CONCAT(batches->ready.list, batches->routine.list);
    batches->ready.count += batches->routine.count;
    batches->ready.bytes += batches->routine.bytes;
    batches->routine = (struct batch_list){0};
}

static void release_path(struct batch_queue *batches, const char *path)
{
    struct batch *batch;
    struct batch *next;

    DL_FOREACH_SAFE (batches->routine.list, batch, next) {
        if (strcmp(batch->path, path) != 0)
            continue;
        list_remove(&batches->routine, batch);
        list_add(&batches->ready, batch);
    }
}

static void wake_loop(const struct batch_queue *batches)
{
    if (!batches->stopped)
        batches->waker.wake(batches->waker.context);
}

static void announce(struct batch_queue *batches)
{
    if (batches->ready.list && !batches->announced) {
        batches->announced = true;
        wake_loop(batches);
    }
}

static bool is_full(const struct batch_queue *batches)
{
    return batches->ready.count + batches->routine.count >= FULL_COUNT ||
           batches->ready.bytes + batches->routine.bytes >= FULL_BYTES;
}

void batch_queue_put(struct batch_queue *batches, struct batch *batch, enum urgency urgency)
{
    pthread_mutex_lock(&batches->lock);
    while (is_full(batches) && !batches->stopped) {
        release_all(batches);
        announce(batches);
        batch_queue_note_idle(batches);
        pthread_cond_wait(&batches->room, &batches->lock);
        batch_queue_note_alive(batches);
    }
    batch->is_routine = urgency == URGENCY_ROUTINE;
    if (batch->is_routine) {
        list_add(&batches->routine, batch);
    } else {
        if (batch->kind == BATCH_SCANNED)
            release_all(batches);
        else
            release_path(batches, batch->path);
        list_add(&batches->ready, batch);
    }
    if (urgency == URGENCY_FRESH || batches->ready.count >= MANY_COUNT ||
        batches->ready.bytes >= MANY_BYTES)
        announce(batches);
    pthread_mutex_unlock(&batches->lock);
}

void batch_queue_flush(struct batch_queue *batches)
{
    pthread_mutex_lock(&batches->lock);
    announce(batches);
    pthread_mutex_unlock(&batches->lock);
}

void batch_queue_publish(struct batch_queue *batches, const struct reader_status *status)
{
    pthread_mutex_lock(&batches->lock);
    bool changed = strcmp(status->problem, batches->status.problem) != 0;

    if (status->caught_up && !batches->status.caught_up)
        batches->backlog_left = batches->ready.count;
    batches->status = *status;
    if (changed)
        wake_loop(batches);
    pthread_mutex_unlock(&batches->lock);
}

bool batch_queue_note_alive(struct batch_queue *batches)
{
    atomic_store_explicit(&batches->alive_ms, clock_monotonic_ms(), memory_order_relaxed);
    return !batches->stopped;
}

void batch_queue_note_idle(struct batch_queue *batches)
{
    atomic_store_explicit(&batches->alive_ms, UNKNOWN, memory_order_relaxed);
}

struct batch *batch_queue_take(struct batch_queue *batches, enum take take)
{
    struct batch_list *ready = &batches->ready;
    struct batch_list taken = {0};
    size_t news = 0;

    pthread_mutex_lock(&batches->lock);
    if (take != TAKE_NEWS)
        release_all(batches);
    /* News can cost the loop many times what routine progress of the same size does. */
    while (ready->list && (take == TAKE_ALL || (taken.bytes < MANY_BYTES && news < MANY_NEWS))) {
        struct batch *batch = ready->list;

        if (!batch->is_routine)
            news += batch->entry_count;
        list_remove(ready, batch);
        list_add(&taken, batch);
    }
    batches->backlog_left -= MIN(batches->backlog_left, taken.count);
    batches->announced = false;
    announce(batches);
    pthread_cond_signal(&batches->room);
    pthread_mutex_unlock(&batches->lock);
    return taken.list;
}

struct reader_status batch_queue_status(struct batch_queue *batches)
{
    pthread_mutex_lock(&batches->lock);
    struct reader_status status = batches->status;
    status.caught_up &= batches->backlog_left == 0;
    pthread_mutex_unlock(&batches->lock);

    int64_t alive_ms = batches->alive_ms;
    status.stuck_ms = alive_ms == UNKNOWN ? 0 : clock_monotonic_ms() - alive_ms;
    return status;
}

void batch_queue_stop(struct batch_queue *batches)
{
    pthread_mutex_lock(&batches->lock);
    batches->stopped = true;
    pthread_cond_signal(&batches->room);
    pthread_mutex_unlock(&batches->lock);
}
