/* For any one path, every ready reading is older than every held one. So the held ones can be
 * put behind the ready ones at any time, and each file's readings stay in order. */
#include "watch/batch_queue.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <utlist.h>

#include "common/clock.h"

enum {
    FULL_COUNT = 2048,
    FULL_BYTES = 4 * 1024 * 1024,
    MANY_COUNT = 256,
    MANY_BYTES = 1024 * 1024,
};

struct pile {
    struct reading *list;
    size_t count;
    size_t bytes;
};

struct handover {
    _Atomic int64_t pulse_ms; /* monotonic; UNKNOWN while the thread rests */
    atomic_bool stopped;

    pthread_mutex_t lock; /* guards the rest, and is never held across a filesystem call */
    pthread_cond_t room;
    struct pile ready;
    struct pile held; /* routine readings */
    bool announced;   /* the loop was woken, and has not taken since */
    struct reader_status status;
    void (*wake)(void *context);
    void *context;
};

struct handover *handover_create(void (*wake)(void *context), void *context)
{
    struct handover *handover = xcalloc(1, sizeof(*handover));

    atomic_init(&handover->pulse_ms, UNKNOWN);
    atomic_init(&handover->stopped, false);
    pthread_mutex_init(&handover->lock, NULL);
    pthread_cond_init(&handover->room, NULL);
    handover->wake = wake;
    handover->context = context;
    return handover;
}

void handover_destroy(struct handover *handover)
{
    if (!handover)
        return;
    readings_free(handover->ready.list);
    readings_free(handover->held.list);
    pthread_cond_destroy(&handover->room);
    pthread_mutex_destroy(&handover->lock);
    free(handover);
}

/* Roughly the memory that a reading holds. */
static size_t weigh(const struct reading *reading)
{
    size_t bytes = sizeof(*reading);

    for (size_t i = 0; i < reading->entry_count; i++) {
        const struct reading_entry *entry = &reading->entries[i];

        bytes += sizeof(*entry) + malloc_usable_size(entry->text) +
                 entry->repeat_count * sizeof(struct sample);
    }
    return bytes;
}

static void pile_add(struct pile *pile, struct reading *reading)
{
    DL_APPEND(pile->list, reading);
    pile->count++;
    pile->bytes += weigh(reading);
}

static void release_all(struct handover *handover)
{
    DL_CONCAT(handover->ready.list, handover->held.list);
    handover->ready.count += handover->held.count;
    handover->ready.bytes += handover->held.bytes;
    handover->held = (struct pile){0};
}

static void release_path(struct handover *handover, const char *path)
{
    struct reading *reading;
    struct reading *next;

    DL_FOREACH_SAFE (handover->held.list, reading, next) {
        if (strcmp(reading->path, path) != 0)
            continue;
        DL_DELETE(handover->held.list, reading);
        handover->held.count--;
        handover->held.bytes -= weigh(reading);
        pile_add(&handover->ready, reading);
    }
}

static void wake_loop(const struct handover *handover)
{
    if (handover->wake && !handover->stopped)
        handover->wake(handover->context);
}

static void announce(struct handover *handover)
{
    if (handover->ready.list && !handover->announced) {
        handover->announced = true;
        wake_loop(handover);
    }
}

static bool is_full(const struct handover *handover)
{
    return handover->ready.count + handover->held.count >= FULL_COUNT ||
           handover->ready.bytes + handover->held.bytes >= FULL_BYTES;
}

void handover_put(struct handover *handover, struct reading *reading, enum urgency urgency)
{
    pthread_mutex_lock(&handover->lock);
    while (is_full(handover) && !handover->stopped) {
        release_all(handover);
        announce(handover);
        handover_rest(handover);
        pthread_cond_wait(&handover->room, &handover->lock);
        handover_pulse(handover);
    }
    if (urgency == URGENCY_ROUTINE) {
        pile_add(&handover->held, reading);
    } else {
        if (reading->kind == READING_SCANNED)
            release_all(handover);
        else
            release_path(handover, reading->path);
        pile_add(&handover->ready, reading);
    }
    if (urgency == URGENCY_FRESH || handover->ready.count >= MANY_COUNT ||
        handover->ready.bytes >= MANY_BYTES)
        announce(handover);
    pthread_mutex_unlock(&handover->lock);
}

void handover_flush(struct handover *handover)
{
    pthread_mutex_lock(&handover->lock);
    announce(handover);
    pthread_mutex_unlock(&handover->lock);
}

void handover_publish(struct handover *handover, const struct reader_status *status)
{
    pthread_mutex_lock(&handover->lock);
    bool changed = strcmp(status->problem, handover->status.problem) != 0;
    handover->status = *status;
    if (changed)
        wake_loop(handover);
    pthread_mutex_unlock(&handover->lock);
}

bool handover_pulse(struct handover *handover)
{
    atomic_store_explicit(&handover->pulse_ms, clock_monotonic_ms(), memory_order_relaxed);
    return !handover->stopped;
}

void handover_rest(struct handover *handover)
{
    atomic_store_explicit(&handover->pulse_ms, UNKNOWN, memory_order_relaxed);
}

struct reading *handover_take(struct handover *handover, bool routine_too)
{
    pthread_mutex_lock(&handover->lock);
    if (routine_too)
        release_all(handover);

    struct reading *list = handover->ready.list;
    handover->ready = (struct pile){0};
    handover->announced = false;
    pthread_cond_signal(&handover->room);
    pthread_mutex_unlock(&handover->lock);
    return list;
}

struct reader_status handover_status(struct handover *handover)
{
    pthread_mutex_lock(&handover->lock);
    struct reader_status status = handover->status;
    pthread_mutex_unlock(&handover->lock);

    int64_t pulse_ms = handover->pulse_ms;
    status.stuck_ms = pulse_ms == UNKNOWN ? 0 : clock_monotonic_ms() - pulse_ms;
    return status;
}

void handover_stop(struct handover *handover)
{
    pthread_mutex_lock(&handover->lock);
    handover->stopped = true;
    pthread_cond_signal(&handover->room);
    pthread_mutex_unlock(&handover->lock);
}
