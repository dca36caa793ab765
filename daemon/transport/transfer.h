/* transfer.h - one request under way, in a thread of its own. So nothing that a transport waits
 * for, such as a name server, holds up the loop or another destination. */
#pragma once

#include "common/base/thread.h"
#include "daemon/transport/transport.h"

struct transfer;

/* Takes over `request` and copies `destination`. Wakes the loop once there is a response. */
struct transfer *transfer_start(const struct transport *transport, struct request *request,
                                const struct destination_settings *destination, struct waker waker);
/* NULL until then. It lives as long as the transfer. */
const struct response *transfer_response(struct transfer *transfer);
/* Does not wait for the thread, which wakes the loop no more. Accepts NULL. */
void transfer_destroy(struct transfer *transfer);
