/* batch_queue.h - all that passes between a reader's thread and the loop: a bounded queue of
 * readings, the status, and the order to stop. Nothing else is shared between the two. */
#pragma once

#include "watch/reader.h"

struct handover;

enum urgency {
    URGENCY_ROUTINE, /* held until the loop asks for these too */
    URGENCY_BACKLOG, /* wakes the loop when many have gathered, or at handover_flush */
    URGENCY_FRESH,   /* wakes the loop at once */
};

struct handover *handover_create(void (*wake)(void *context), void *context);
void handover_destroy(struct handover *handover);

/* For the thread. */

/* Takes over the reading, and waits while the queue is full. */
void handover_put(struct handover *handover, struct reading *reading, enum urgency urgency);
void handover_flush(struct handover *handover);
void handover_publish(struct handover *handover, const struct reader_status *status);
/* Shows that the thread is at work and not stuck. Returns false once it must stop. */
bool handover_pulse(struct handover *handover);
/* The time until the next pulse does not count as stuck. */
void handover_rest(struct handover *handover);

/* For the loop. */

struct reading *handover_take(struct handover *handover, bool routine_too);
struct reader_status handover_status(struct handover *handover);
/* `wake` is not called once this has returned. */
void handover_stop(struct handover *handover);
