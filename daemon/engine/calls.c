#include "daemon/engine/calls.h"

#include "daemon/control/admin_calls.h"
#include "daemon/control/owner_calls.h"
#include "daemon/control/owner_view.h"

bool calls_answer(struct control_server *server, struct cycle *cycle)
{
    static void (*const answers[REQUEST_KIND_COUNT])(struct cycle * cycle, struct call * call) = {
        [REQUEST_MUTE] = admin_mute,
        [REQUEST_UNMUTE] = admin_unmute,
        [REQUEST_QUEUE_RETRY] = admin_change_queue,
        [REQUEST_QUEUE_DROP] = admin_change_queue,
        [REQUEST_ME] = owner_view,
        [REQUEST_ME_OFF] = owner_choose,
        [REQUEST_ME_ON] = owner_choose,
        [REQUEST_ME_VIA] = owner_choose,
        [REQUEST_ME_EVENTS] = owner_choose,
        [REQUEST_ME_NOTIFY] = owner_await,
    };
    bool mutes_changed = false;

    for (struct call *call; (call = control_server_take(server));) {
        answers[call->request.kind](cycle, call);
        mutes_changed |= call->request.kind == REQUEST_MUTE || call->request.kind == REQUEST_UNMUTE;
    }
    return mutes_changed;
}
