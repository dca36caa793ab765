/* thread.h - starting a thread, and how it calls on the loop. */
#pragma once

#include <pthread.h>

/* Asks the loop for a cycle soon. It may be called from any thread, and does not block. */
struct waker {
    void (*wake)(void *context);
    void *context;
};

/* As pthread_create, but the thread takes no signals. Returns 0, or an errno value. */
int thread_start(pthread_t *thread, void *(*run)(void *context), void *context);
