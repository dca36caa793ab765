/* thread.h - starting a thread, leaving one behind, and how a thread calls on the loop. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Asks the loop for a cycle soon. It may be called from any thread, and does not block. */
struct waker {
    void (*wake)(void *context);
    void *context;
};

/* As pthread_create, but the thread takes no signals. Returns 0, or an errno value. */
int thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

/* One piece of work in a thread of its own, which its starter may abandon at any time. The errand
 * is usually a member of its `context`. While it runs, the context is the thread's to change. */
struct errand {
    void (*run)(void *context);
    /* Called once the errand is both finished and abandoned, by the thread that came last. */
    void (*destroy)(void *context);
    void *context;
    struct waker waker; /* called when it finishes, unless it was abandoned; may be zeroed */

    /* Both start false, and only thread.c sets them. */
    atomic_bool finished;  /* the starter may read what `run` wrote */
    atomic_bool abandoned; /* `run` may give up */
};

/* Returns 0, or an errno value: the errand has then finished without having run. */
int errand_start(struct errand *errand);
/* Blocks until the errand has finished. */
void errand_wait(struct errand *errand);
/* Ends the starter's use of the errand, finished or not, and never waits for its thread. The waker
 * is not called once this has returned. */
void errand_abandon(struct errand *errand);
