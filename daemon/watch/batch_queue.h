/* batch_queue.h - all that passes between a reader's thread and the loop: a bounded queue of
 * batches, the status, and the order to stop. Nothing else is shared between the two. */
#pragma once

#include "watch/reader.h"

struct batch_queue;

enum urgency {
    URGENCY_ROUTINE, /* held until the loop asks for these too */
    URGENCY_BACKLOG, /* wakes the loop when many have gathered, or at batch_queue_flush */
    URGENCY_FRESH,   /* wakes the loop at once */
};

struct batch_queue *batch_queue_create(void (*wake)(void *context), void *context);
void batch_queue_destroy(struct batch_queue *batches);

/* For the thread. */

/* Takes over the batch, and waits while the queue is full. */
void batch_queue_put(struct batch_queue *batches, struct batch *batch, enum urgency urgency);
void batch_queue_flush(struct batch_queue *batches);
void batch_queue_publish(struct batch_queue *batches, const struct reader_status *status);
/* Shows that the thread is at work and not stuck. Returns false once it must stop. */
bool batch_queue_note_alive(struct batch_queue *batches);
/* The time until the next sign of life does not count as stuck. */
void batch_queue_note_idle(struct batch_queue *batches);

/* For the loop. */

struct batch *batch_queue_take(struct batch_queue *batches, bool routine_too);
struct reader_status batch_queue_status(struct batch_queue *batches);
/* `wake` is not called once this has returned. */
void batch_queue_stop(struct batch_queue *batches);
