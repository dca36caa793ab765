#include "daemon/transport/transport.h"

/* The thread and the loop own a transfer together, and the last to let go frees it. */

struct transfer {
    const struct transport *transport;
    struct request request;
    struct destination_settings destination;
    struct waker waker;
    struct response response;
    atomic_bool finished;
    atomic_bool unwanted;
};

/* Held to set either flag. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void let_go(struct transfer *transfer, atomic_bool *flag)
{
    pthread_mutex_lock(&lock);
    *flag = true;

    bool is_last = transfer->finished && transfer->unwanted;
    if (!transfer->unwanted)
        transfer->waker.wake(transfer->waker.context);
    pthread_mutex_unlock(&lock);
    if (!is_last)
        return;
    request_free(&transfer->request);
    settings_free_section(SECTION_DESTINATION, &transfer->destination);
    strings_free(&transfer->response.texts);
    free(transfer);
}

static void *thread_main(void *context)
{
    struct transfer *transfer = context;

    pthread_detach(pthread_self());
    transfer->response =
        transfer->transport->send(&transfer->request, &transfer->destination, &transfer->unwanted);
    let_go(transfer, &transfer->finished);
    return NULL;
}

struct transfer *transfer_start(const struct transport *transport, struct request *request,
                                const struct destination_settings *destination, struct waker waker)
{
    struct transfer *transfer = xcalloc(1, sizeof(*transfer));

    *transfer = (struct transfer){transport, *request, *destination, .waker = waker};
    *request = (struct request){0};
    settings_own_section(SECTION_DESTINATION, &transfer->destination);
    if (thread_start(&(pthread_t){0}, thread_main, transfer) != 0) {
        transfer->response = (struct response){
            .body = "", .failure = "cannot start a thread to send it", .never_sent = true};
        let_go(transfer, &transfer->finished);
    }
    return transfer;
}

const struct response *transfer_response(struct transfer *transfer)
{
    return transfer->finished ? &transfer->response : NULL;
}

void transfer_destroy(struct transfer *transfer)
{
    if (transfer)
        let_go(transfer, &transfer->unwanted);
}
