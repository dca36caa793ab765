#include "daemon/transport/transport.h"

struct transfer {
    const struct transport *transport;
    struct request request;
    struct destination_settings destination;
    struct response response;
    struct errand errand;
};

void request_free(struct request *request)
{
    free(request->url);
    free(request->body);
    free(request->html);
    strings_free(&request->headers);
    strings_free(&request->recipients);
    *request = (struct request){0};
}

static void send_cb(void *context)
{
    struct transfer *transfer = context;

    transfer->response = transfer->transport->send(&transfer->request, &transfer->destination,
                                                   &transfer->errand.abandoned);
}

static void destroy_cb(void *context)
{
    struct transfer *transfer = context;

    request_free(&transfer->request);
    settings_free_section(SECTION_DESTINATION, &transfer->destination);
    strings_free(&transfer->response.texts);
    free(transfer);
}

struct transfer *transfer_start(const struct transport *transport, struct request *request,
                                const struct destination_settings *destination, struct waker waker)
{
    struct transfer *transfer = xcalloc(1, sizeof(*transfer));

    *transfer = (struct transfer){transport, *request, *destination,
                                  .errand = {send_cb, destroy_cb, transfer, .waker = waker}};
    *request = (struct request){0};
    settings_own_section(SECTION_DESTINATION, &transfer->destination);
    if (errand_start(&transfer->errand) != 0)
        transfer->response = (struct response){
            .body = "", .failure = "cannot start a thread to send it", .never_sent = true};
    return transfer;
}

const struct response *transfer_response(struct transfer *transfer)
{
    return transfer->errand.finished ? &transfer->response : NULL;
}

void transfer_destroy(struct transfer *transfer)
{
    if (transfer)
        errand_abandon(&transfer->errand);
}
