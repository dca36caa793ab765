#include "common/base/thread.h"

#include <signal.h>

int thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* blocked, it would kill in spite of a handler */
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

/* One pair serves all errands, so that a thread can unlock after its errand has been destroyed. The
 * lock is taken to set either flag. */
static pthread_mutex_t errands_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_finished = PTHREAD_COND_INITIALIZER;

static void finish(struct errand *errand)
{
    pthread_mutex_lock(&errands_lock);

    bool is_abandoned = errand->abandoned;

    errand->finished = true;
    if (!is_abandoned && errand->waker.wake)
        errand->waker.wake(errand->waker.context);
    pthread_cond_broadcast(&one_finished);
    pthread_mutex_unlock(&errands_lock);
    if (is_abandoned)
        errand->destroy(errand->context);
}

static void *errand_main(void *context)
{
    struct errand *errand = context;

    pthread_detach(pthread_self());
    errand->run(errand->context);
    finish(errand);
    return NULL;
}

int errand_start(struct errand *errand)
{
    int error = thread_start(&(pthread_t){0}, errand_main, errand);

    if (error)
        finish(errand);
    return error;
}

void errand_wait(struct errand *errand)
{
    pthread_mutex_lock(&errands_lock);
    while (!errand->finished)
        pthread_cond_wait(&one_finished, &errands_lock);
    pthread_mutex_unlock(&errands_lock);
}

void errand_abandon(struct errand *errand)
{
    pthread_mutex_lock(&errands_lock);

    bool is_finished = errand->finished;

    errand->abandoned = true;
    pthread_mutex_unlock(&errands_lock);
    if (is_finished)
        errand->destroy(errand->context);
}
